//! A double-array trie: the child of a node for a byte is one addition and one comparison away.

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    /// The child for byte `b`, if there is one, is at `base + b`.
    base: u32,
    parent: u32,
    value: u32,
}

const FREE: Node = Node { base: 0, parent: NONE, value: NONE };

pub struct Trie {
    nodes: Vec<Node>,
}

impl Trie {
    pub const ROOT: u32 = 0;

    /// Of equal keys, the one with the greatest value counts. Values must be below `u32::MAX`.
    pub fn new(mut entries: Vec<(&[u8], u32)>) -> Self {
        entries.sort_unstable();
        let mut nodes = vec![FREE; 257];
        let mut search_from = 1;
        let mut pending = vec![(Self::ROOT as usize, 0, &entries[..])];
        let mut children = Vec::new();
        while let Some((node, depth, below)) = pending.pop() {
            let (here, longer) = below.split_at(below.partition_point(|(key, _)| key.len() == depth));
            nodes[node].value = here.last().map_or(NONE, |&(_, value)| value);
            children.clear();
            let groups = longer.chunk_by(|a, b| a.0[depth] == b.0[depth]);
            children.extend(groups.map(|group| (usize::from(group[0].0[depth]), group)));
            let Some(&(first, _)) = children.first() else { continue };

            // Holes far behind are given up, which keeps the search short at the price of a little space.
            search_from = search_from.max(nodes.len().saturating_sub(1024));
            while nodes[search_from].parent != NONE {
                search_from += 1;
            }
            let is_free = |slot: usize| nodes.get(slot).is_none_or(|node| node.parent == NONE);
            let mut base = search_from.saturating_sub(first).max(1);
            while !children.iter().all(|(byte, _)| is_free(base + byte)) {
                base += 1;
            }
            nodes.resize(nodes.len().max(base + 257), FREE);
            nodes[node].base = base as u32;
            for &(byte, group) in &children {
                nodes[base + byte].parent = node as u32;
                pending.push((base + byte, depth + 1, group));
            }
        }
        Self { nodes }
    }

    #[inline(always)]
    fn child(&self, node: u32, byte: u8) -> Option<u32> {
        let child = self.nodes[node as usize].base + u32::from(byte);
        (self.nodes[child as usize].parent == node).then_some(child)
    }

    /// The node that `key` leads to from the root.
    pub fn node(&self, key: &[u8]) -> Option<u32> {
        key.iter().try_fold(Self::ROOT, |node, &byte| self.child(node, byte))
    }

    /// Calls `found` with the length and value of each non-empty prefix of `text` that is a key below `node`.
    #[inline(always)]
    pub fn prefixes(&self, node: u32, text: &[u8], mut found: impl FnMut(usize, u32)) {
        self.walk(node, text, |len, value| {
            if value != NONE {
                found(len, value);
            }
        });
    }

    /// As [`Trie::prefixes`], but also for those that only begin a key, with `u32::MAX`. No branch tells the two apart.
    #[inline(always)]
    pub fn walk(&self, mut node: u32, text: &[u8], mut visit: impl FnMut(usize, u32)) {
        for (index, &byte) in text.iter().enumerate() {
            let Some(child) = self.child(node, byte) else { return };
            node = child;
            visit(index + 1, self.nodes[node as usize].value);
        }
    }
}
