//! What a template's source says about the chats that it can take.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::syntax::{Expr, Function, Kind, Node, Scope, Statement, Target};
use super::value::Builtin;

/// The words that a template knows.
#[derive(Default)]
pub struct Vocabulary {
    /// Every string that the source spells.
    pub literals: HashSet<Box<str>>,
    /// The names of all attributes that it asks for.
    attributes: HashSet<Box<str>>,
    /// The variables that it may read before it has assigned them, and so takes from its caller.
    pub variables: BTreeSet<Box<str>>,
    /// The words that it compares a role with.
    pub roles: BTreeSet<Box<str>>,
    /// The words that it compares a type with.
    pub types: BTreeSet<Box<str>>,
    pub has_generation_tag: bool,
    /// Whether it names `strftime_now`, so that its output may change with the time.
    pub reads_clock: bool,
}

impl Vocabulary {
    pub(super) fn of(root: &Function, inputs: &[(Box<str>, u32)]) -> Self {
        let mut vocabulary = Self::default();
        root.scope.walk(&mut |node| vocabulary.note(node));
        let mut reads = Reads::default();
        reads.scope(&root.scope);
        let is_read = |name: &&str| reads.unassigned.contains(name) && Builtin::find(name).is_none();
        Self {
            variables: inputs.iter().map(|(name, _)| &**name).filter(is_read).map(Box::from).collect(),
            reads_clock: inputs.iter().any(|(name, _)| Builtin::find(name) == Some(Builtin::StrftimeNow)),
            ..vocabulary
        }
    }

    /// Whether it may look up this key of a message.
    pub fn reads_field(&self, key: &str) -> bool {
        self.attributes.contains(key) || self.literals.contains(key)
    }

    fn note(&mut self, node: Node) {
        match node {
            Node::Statement(Statement::Text(text)) | Node::Expr(Expr { kind: Kind::Text(text), .. }) => {
                self.literals.insert(text.clone());
            }
            Node::Expr(Expr { kind: Kind::Attribute(name), .. }) => _ = self.attributes.insert(name.clone()),
            Node::Expr(Expr { kind: Kind::Generation, .. }) => self.has_generation_tag = true,
            Node::Expr(Expr { kind: Kind::Compare(_) | Kind::Test(..), operands }) => self.compared(operands),
            Node::Expr(Expr { kind: Kind::Filter(name, ..), operands }) if name.ends_with("attr") => {
                if let [_, Expr { kind: Kind::Text(attribute), .. }, _test, values @ ..] = &operands[..] {
                    self.words_for(attribute, values);
                }
            }
            // Such as `{% set known_roles = ['user', 'ipython'] %}`.
            Node::Statement(Statement::Set(Target::Variable(variable), value @ Expr { kind, .. })) => {
                if matches!(kind, Kind::List | Kind::Tuple | Kind::Dict) {
                    self.words_for(&variable.name, std::slice::from_ref(value));
                }
            }
            _ => {}
        }
    }

    fn compared(&mut self, operands: &[Expr]) {
        operands.iter().filter_map(name_of).for_each(|name| self.words_for(name, operands));
    }

    fn words_for(&mut self, name: &str, values: &[Expr]) {
        let name = name.to_ascii_lowercase();
        let words = match name {
            _ if name.contains("role") => &mut self.roles,
            _ if name.contains("type") => &mut self.types,
            _ => return,
        };
        for value in values {
            let items = match value.kind {
                Kind::List | Kind::Tuple => value.operands.iter().step_by(1),
                Kind::Dict => value.operands.iter().step_by(2),
                _ => std::slice::from_ref(value).iter().step_by(1),
            };
            let texts = items.filter_map(|item| if let Kind::Text(text) = &item.kind { Some(&**text) } else { None });
            let is_word = |text: &&str| {
                text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
            };
            words.extend(texts.filter(is_word).map(Box::from));
        }
    }
}

/// The variable, attribute or key that an expression reads, such as "role" for `message['role'] | lower`.
fn name_of(expr: &Expr) -> Option<&str> {
    match (&expr.kind, &expr.operands[..]) {
        (Kind::Variable(variable), _) => Some(&variable.name),
        (Kind::Attribute(name), _) => Some(name),
        (Kind::Item | Kind::MethodCall(..), [_, Expr { kind: Kind::Text(key), .. }, ..]) => Some(key),
        (Kind::Filter(..) | Kind::MethodCall(..), [operand, ..]) => name_of(operand),
        _ => None,
    }
}

/// Finds the names that are read at a point which can be reached without assigning them.
#[derive(Default)]
struct Reads<'t> {
    unassigned: HashSet<&'t str>,
    /// The assignments that are sure to have run, in order, and how many of them each name has.
    trail: Vec<&'t str>,
    counts: HashMap<&'t str, usize>,
}

impl<'t> Reads<'t> {
    fn assign(&mut self, name: &'t str) {
        self.trail.push(name);
        *self.counts.entry(name).or_default() += 1;
    }

    /// Follows some code, and then takes its assignments back and gives their names.
    fn apart(&mut self, follow: impl FnOnce(&mut Self)) -> HashSet<&'t str> {
        let start = self.trail.len();
        follow(self);
        self.trail.drain(start..).inspect(|name| *self.counts.entry(name).or_default() -= 1).collect()
    }

    fn scope(&mut self, scope: &'t Scope) {
        self.apart(|this| {
            scope.parameters.iter().for_each(|parameter| this.target(parameter));
            scope.expressions.iter().for_each(|expr| this.expr(expr));
            this.body(&scope.body);
        });
    }

    fn body(&mut self, body: &'t [Statement]) {
        for statement in body {
            match statement {
                Statement::Emit(expr) => self.expr(expr),
                Statement::Set(target, value) => {
                    self.expr(value);
                    self.target(target);
                }
                Statement::If(branches, otherwise) => {
                    let mut in_all = self.apart(|this| this.body(otherwise));
                    for (condition, body) in branches {
                        self.expr(condition);
                        let assigned = self.apart(|this| this.body(body));
                        in_all.retain(|name| assigned.contains(name));
                    }
                    in_all.into_iter().for_each(|name| self.assign(name));
                }
                Statement::For(each) => {
                    self.expr(&each.items);
                    each.condition.iter().chain([&each.round.scope, &each.otherwise]).for_each(|it| self.scope(it));
                }
                Statement::With(values, scope) => {
                    values.iter().for_each(|value| self.expr(value));
                    self.scope(scope);
                }
                Statement::Text(_) | Statement::Break | Statement::Continue => {}
            }
        }
    }

    fn target(&mut self, target: &'t Target) {
        match target {
            Target::Variable(variable) => self.assign(&variable.name),
            Target::Unpacked(targets) => targets.iter().for_each(|target| self.target(target)),
            Target::Attribute(..) => {}
        }
    }

    fn expr(&mut self, expr: &'t Expr) {
        expr.operands.iter().for_each(|operand| self.expr(operand));
        match &expr.kind {
            Kind::Variable(variable) if self.counts.get(&*variable.name).is_none_or(|&count| count == 0) => {
                self.unassigned.insert(&variable.name);
            }
            Kind::Block(scope) => self.scope(scope),
            Kind::Macro(definition) => self.scope(&definition.function.scope),
            _ => {}
        }
    }
}
