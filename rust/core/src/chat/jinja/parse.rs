//! From a template's source to its tree. This is the only file that knows minijinja, whose parser does the reading.

use std::fmt::Write;

use minijinja::machinery::{self, Token, ast};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;

use super::fault::{Fault, Outcome};
use super::meter::{over_limit, overflow};
use super::syntax::{
    Argument, Arithmetic, Comparison, Expr, For, Function, Kind, Macro, Node, Place, Scope, Statement, Target, Variable,
};
use super::{filters, predicates};
use crate::limits::template as limits;
use crate::{Error, Result, memory};

/// The parser has no way to add a tag, so `{% generation %}` is handed to it as a block with this filter.
const GENERATION: &str = "__generation__";

const READS_ITS_BLOCK: &str =
    "a filter that reads a variable which its block may set is not available to chat templates";

/// Parses `source`, and hands its tree to `finish` on a stack that has room for a walk over it.
pub fn with_tree<T>(source: &str, finish: impl FnOnce(Function) -> T) -> Result<T> {
    let length = source.chars().count();
    if length > limits::SOURCE {
        let what = format!("is over the limit of {} characters", limits::SOURCE);
        return Err(over_limit(&what, limits::SOURCE, Some(length)).into());
    }
    let config = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(syntax_error)?;
    // Jinja reads every kind of line end as a line feed.
    let (source, depth) = respell(&source.replace("\r\n", "\n").replace('\r', "\n"), &config)?;
    let stack = (4 << 20) + depth * (2 << 10);
    memory::expect(stack)?;
    stacker::maybe_grow(stack, stack, || {
        let tree = machinery::parse(&source, "", config).map_err(syntax_error)?;
        let mut converter = Converter { source: &source, nodes: 0, depth: 0, in_loop: false, in_branch: false };
        let ast::Stmt::Template(template) = &tree else { unreachable!("the parser gives a whole template") };
        Ok(finish(Function { scope: converter.scope(&template.children, false)?, ..Function::default() }))
    })
}

fn syntax_error(error: minijinja::Error) -> Error {
    match error.detail().unwrap_or("the syntax is wrong") {
        "template exceeds maximum recursion limits" => too_deep().into(),
        detail => faulty(error.line().unwrap_or(1), &detail[..detail.floor_char_boundary(200)]),
    }
}

fn faulty(line: impl std::fmt::Display, problem: &str) -> Error {
    Error::Template(format!("the chat template cannot be compiled, for an error in line {line}: {problem}").into())
}

fn too_deep() -> Fault {
    over_limit("is nested too deeply", limits::NESTING, None)
}

/// Spells for the parser what it would read otherwise than Jinja does. Also gives a bound on the depth of its calls,
/// which it does not limit in a chain of `not`, `else` or `elif`.
fn respell(source: &str, config: &SyntaxConfig) -> Result<(String, usize)> {
    let (mut respelled, mut done) = (String::new(), 0);
    let (mut in_tag, mut longest_tag, mut branches, mut opens_block) = (0, 0, 0, false);
    for token in machinery::tokenize(source, false, config.clone()) {
        // The parser will meet the same error, and knows its line.
        let Ok((token, span)) = token else { break };
        let range = span.start_offset as usize..span.end_offset as usize;
        let replacement = match token {
            Token::Ident("generation") if opens_block => Some(format!("filter {GENERATION}")),
            Token::Ident("endgeneration") if opens_block => Some("endfilter".into()),
            Token::String(_) => {
                Some(with_plain_escapes(&source[range.clone()]).map_err(|e| faulty(span.start_line, e))?)
            }
            Token::Ident(name) if name.chars().count() > limits::PATTERN => {
                let what = format!("has a name over the limit of {} characters", limits::PATTERN);
                return Err(over_limit(&what, limits::PATTERN, Some(name.chars().count())).into());
            }
            // Python strips these beside a tag, as whitespace, and the parser does not.
            Token::TemplateData(text) if text.contains(['\x1c', '\x1d', '\x1e', '\x1f']) => {
                return Err(faulty(span.start_line, "U+001C to U+001F are not available to chat templates as text"));
            }
            _ => None,
        };
        if let Some(replacement) = replacement {
            respelled.extend([&source[done..range.start], &replacement]);
            done = range.end;
        }
        branches += usize::from(matches!(token, Token::Ident("elif")));
        opens_block = matches!(token, Token::BlockStart);
        in_tag = if opens_block || matches!(token, Token::VariableStart) { 0 } else { in_tag + 1 };
        longest_tag = in_tag.max(longest_tag);
    }
    if longest_tag > limits::TAG_TOKENS {
        let what = format!("is nested too deeply, or has a tag over the limit of {} words", limits::TAG_TOKENS);
        return Err(over_limit(&what, limits::TAG_TOKENS, Some(longest_tag)).into());
    }
    Ok((respelled + &source[done..], longest_tag + branches))
}

/// A string literal with only those escapes on which Python and the parser agree.
fn with_plain_escapes(literal: &str) -> Result<String, &'static str> {
    let (mut plain, mut chars) = (String::new(), literal.chars());
    while let Some(c) = chars.next() {
        match if c == '\\' { chars.next() } else { None } {
            None => plain.push(c),
            Some('/') => plain.push_str(r"\\/"),
            Some('a') => plain.push_str(r"\x07"),
            Some('v') => plain.push_str(r"\x0b"),
            Some('\n') => {}
            Some('U') => {
                let code = u32::from_str_radix(&String::from_iter(chars.by_ref().take(8)), 16);
                let c = code.ok().and_then(char::from_u32).ok_or(r"a \U escape names no character")?;
                c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(plain, r"\u{unit:04x}"));
            }
            Some('N' | '\u{80}'..) => return Err("a string has an escape that is not available to chat templates"),
            Some(escaped) => plain.extend([c, escaped]),
        }
    }
    Ok(plain)
}

struct Converter<'s> {
    source: &'s str,
    nodes: usize,
    depth: usize,
    in_loop: bool,
    /// Within a branch, Jinja puts up with an unknown filter until it is reached.
    in_branch: bool,
}

fn variable(name: &str) -> Variable {
    Variable { name: name.into(), place: Place::default() }
}

impl Converter<'_> {
    /// Converts one node, within the limits on their number and depth.
    fn node<T>(&mut self, convert: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        (self.nodes, self.depth) = (self.nodes + 1, self.depth + 1);
        if self.nodes > limits::NODES {
            return Err(over_limit(&format!("is over the limit of {} nodes", limits::NODES), limits::NODES, None));
        }
        let converted = if self.depth > limits::NESTING { Err(too_deep()) } else { convert(self) };
        self.depth -= 1;
        converted
    }

    fn within<T>(&mut self, in_loop: bool, in_branch: bool, convert: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.in_loop, self.in_branch);
        (self.in_loop, self.in_branch) = (in_loop, in_branch);
        let converted = convert(self);
        (self.in_loop, self.in_branch) = outer;
        converted
    }

    fn scope(&mut self, body: &[ast::Stmt], in_loop: bool) -> Outcome<Scope> {
        Ok(Scope { body: self.within(in_loop, false, |this| this.body(body))?, ..Scope::default() })
    }

    fn body(&mut self, body: &[ast::Stmt]) -> Outcome<Vec<Statement>> {
        body.iter().map(|statement| self.node(|this| this.statement(statement))).collect()
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Outcome<Statement> {
        let refuse = |span: machinery::Span, problem| Err(faulty(span.start_line, problem).into());
        let others = "block, extends, include, import, do and autoescape are not available to chat templates";
        Ok(match statement {
            ast::Stmt::EmitRaw(text) => Statement::Text(self.text(text).into()),
            ast::Stmt::EmitExpr(emit) => Statement::Emit(self.expr(&emit.expr)?),
            ast::Stmt::IfCond(first) => self.within(self.in_loop, true, |this| this.branches(first))?,
            ast::Stmt::ForLoop(each) => Statement::For(self.for_loop(each)?.into()),
            ast::Stmt::Set(set) => Statement::Set(self.target(&set.target)?, self.expr(&set.expr)?),
            ast::Stmt::SetBlock(set) => {
                Statement::Set(self.target(&set.target)?, self.filtered_block(set.filter.as_ref(), &set.body)?)
            }
            ast::Stmt::FilterBlock(block) => Statement::Emit(self.filtered_block(Some(&block.filter), &block.body)?),
            ast::Stmt::WithBlock(with) => {
                let parameters =
                    with.assignments.iter().map(|(target, _)| self.target(target)).collect::<Outcome<_>>()?;
                let values = self.exprs(with.assignments.iter().map(|(_, value)| value))?;
                Statement::With(values, Scope { parameters, ..self.scope(&with.body, self.in_loop)? }.into())
            }
            ast::Stmt::Macro(definition) => {
                Statement::Set(Target::Variable(variable(definition.name)), self.definition(definition)?)
            }
            ast::Stmt::CallBlock(block) => {
                let mut call = self.call(&block.call)?;
                if let Kind::Call(arguments) | Kind::MethodCall(_, arguments) = &mut call.kind {
                    arguments.push(Argument::Named("caller".into()));
                }
                call.operands.push(self.definition(&block.macro_decl)?);
                Statement::Emit(call)
            }
            ast::Stmt::Break(_) if self.in_loop => Statement::Break,
            ast::Stmt::Continue(_) if self.in_loop => Statement::Continue,
            ast::Stmt::Break(jump) => return refuse(jump.span(), "break must stand directly in a loop"),
            ast::Stmt::Continue(jump) => return refuse(jump.span(), "continue must stand directly in a loop"),
            ast::Stmt::Template(tag) => return refuse(tag.span(), others),
            ast::Stmt::AutoEscape(tag) => return refuse(tag.span(), others),
            ast::Stmt::Block(tag) => return refuse(tag.span(), others),
            ast::Stmt::Import(tag) => return refuse(tag.span(), others),
            ast::Stmt::FromImport(tag) => return refuse(tag.span(), others),
            ast::Stmt::Extends(tag) => return refuse(tag.span(), others),
            ast::Stmt::Include(tag) => return refuse(tag.span(), others),
            ast::Stmt::Do(tag) => return refuse(tag.span(), others),
        })
    }

    /// Jinja keeps the line end after `{% raw %}`, which the parser trims.
    fn text(&self, text: &ast::Spanned<ast::EmitRaw>) -> String {
        let before = self.source[..text.span().start_offset as usize].strip_suffix("%}\n");
        let opening = before.and_then(|tag| tag.trim_end().strip_suffix("raw"));
        let is_raw = opening.is_some_and(|tag| tag.trim_end().trim_end_matches(['-', '+']).ends_with("{%"));
        [if is_raw { "\n" } else { "" }, text.raw].concat()
    }

    fn branches(&mut self, mut branch: &ast::IfCond) -> Outcome<Statement> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.expr(&branch.expr)?, self.body(&branch.true_body)?));
            match &branch.false_body[..] {
                [ast::Stmt::IfCond(next)] => branch = next,
                otherwise => return Ok(Statement::If(branches, self.body(otherwise)?)),
            }
        }
    }

    fn for_loop(&mut self, each: &ast::ForLoop) -> Outcome<For> {
        let (item, items) = (self.target(&each.target)?, self.expr(&each.iter)?);
        let expressions = self.within(false, false, |this| this.exprs(&each.filter_expr))?;
        let condition = Scope { parameters: vec![item.clone()], expressions, ..Scope::default() };
        let scope =
            Scope { parameters: vec![item, Target::Variable(variable("loop"))], ..self.scope(&each.body, true)? };
        Ok(For {
            items,
            condition: each.filter_expr.is_some().then_some(condition),
            round: Function { scope, ..Function::default() },
            otherwise: self.scope(&each.else_body, self.in_loop && !each.recursive)?,
            is_recursive: each.recursive,
        })
    }

    fn definition(&mut self, definition: &ast::Macro) -> Outcome<Expr> {
        let mut scope = self.scope(&definition.body, false)?;
        scope.expressions = self.within(false, false, |this| this.exprs(&definition.defaults))?;
        scope.parameters = definition.args.iter().map(|parameter| self.target(parameter)).collect::<Outcome<_>>()?;
        let mut is_used = Macro::IMPLIED.map(|_| false);
        scope.walk(&mut |node| {
            if let Node::Expr(Expr { kind: Kind::Variable(Variable { name, .. }), .. }) = node {
                is_used.iter_mut().zip(Macro::IMPLIED).for_each(|(is_used, implied)| *is_used |= **name == *implied);
            }
        });
        let is_declared = |name| definition.args.iter().any(|arg| matches!(arg, ast::Expr::Var(var) if var.id == name));
        let implied = Macro::IMPLIED.into_iter().zip(is_used).filter(|&(name, is_used)| is_used && !is_declared(name));
        scope.parameters.extend(implied.map(|(name, _)| Target::Variable(variable(name))));
        let (name, function) = (definition.name.into(), Function { scope, ..Function::default() });
        Ok(Kind::Macro(Macro { name, function, declared: definition.args.len() }.into()).into())
    }

    fn target(&mut self, target: &ast::Expr) -> Outcome<Target> {
        self.node(|this| match target {
            ast::Expr::Var(var) => Ok(Target::Variable(variable(var.id))),
            ast::Expr::List(list) => {
                list.items.iter().map(|item| this.target(item)).collect::<Outcome<_>>().map(Target::Unpacked)
            }
            _ => {
                if let ast::Expr::GetAttr(get) = target
                    && let ast::Expr::Var(owner) = &get.expr
                {
                    return Ok(Target::Attribute(variable(owner.id), get.name.into()));
                }
                Err(faulty(target.span().start_line, "only a variable or its attribute can be set").into())
            }
        })
    }

    /// The innermost filter of the chain has no operand, and gets the block.
    fn filtered_block(&mut self, filter: Option<&ast::Expr>, body: &[ast::Stmt]) -> Outcome<Expr> {
        self.node(|this| match filter {
            Some(ast::Expr::Filter(filter)) => {
                let operand = this.filtered_block(filter.expr.as_ref(), body)?;
                let filtered = this.filter(filter, operand)?;
                match reads_what_it_sets(&filtered) {
                    true => Err(faulty(filter.span().start_line, READS_ITS_BLOCK).into()),
                    false => Ok(filtered),
                }
            }
            _ => Ok(Kind::Block(this.scope(body, false)?.into()).into()),
        })
    }

    fn exprs<'e, 's: 'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr<'s>>) -> Outcome<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&mut self, expr: &ast::Expr) -> Outcome<Expr> {
        self.node(|this| this.expr_within_limits(expr))
    }

    fn expr_within_limits(&mut self, expr: &ast::Expr) -> Outcome<Expr> {
        let (kind, operands) = match expr {
            ast::Expr::Var(var) if var.id == "self" => {
                return Err(faulty(var.span().start_line, "'self' is not available to chat templates").into());
            }
            ast::Expr::Var(var) => (Kind::Variable(variable(var.id)), Vec::new()),
            ast::Expr::Const(constant) => (constant_kind(&constant.value)?, Vec::new()),
            ast::Expr::GetAttr(get) => (Kind::Attribute(get.name.into()), self.exprs([&get.expr])?),
            ast::Expr::GetItem(get) => (Kind::Item, self.exprs([&get.expr, &get.subscript_expr])?),
            ast::Expr::Slice(slice) => {
                let mut operands = self.exprs([&slice.expr])?;
                for bound in [&slice.start, &slice.stop, &slice.step] {
                    operands.push(bound.as_ref().map_or(Ok(Kind::None.into()), |bound| self.expr(bound))?);
                }
                (Kind::Slice, operands)
            }
            ast::Expr::UnaryOp(unary) => {
                let kind = if matches!(unary.op, ast::UnaryOpKind::Not) { Kind::Not } else { Kind::Negative };
                (kind, self.exprs([&unary.expr])?)
            }
            ast::Expr::BinOp(binary) => return self.binary(binary),
            ast::Expr::Compare(chain) => {
                let operands = self.exprs([&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr)))?;
                (Kind::Compare(chain.ops.iter().map(|link| comparison(&link.op)).collect()), operands)
            }
            ast::Expr::IfExpr(choice) => {
                let operands = [&choice.test_expr, &choice.true_expr].into_iter().chain(&choice.false_expr);
                (Kind::Conditional, self.within(self.in_loop, true, |this| this.exprs(operands))?)
            }
            ast::Expr::Filter(filter) => {
                let operand = filter.expr.as_ref().map_or(Ok(Kind::None.into()), |operand| self.expr(operand))?;
                return self.filter(filter, operand);
            }
            ast::Expr::Test(test) => {
                let operand = self.expr(&test.expr)?;
                if predicates::find(test.name).is_none() && !self.in_branch {
                    return Err(faulty(test.span().start_line, &predicates::refusal(test.name)).into());
                }
                let (arguments, operands) = self.arguments(operand, &test.args)?;
                (Kind::Test(test.name.into(), arguments), operands)
            }
            ast::Expr::Call(call) => return self.call(call),
            ast::Expr::List(list) => (Kind::List, self.exprs(&list.items)?),
            ast::Expr::Tuple(tuple) => (Kind::Tuple, self.exprs(&tuple.items)?),
            ast::Expr::Map(map) => {
                (Kind::Dict, self.exprs(map.keys.iter().zip(&map.values).flat_map(|(key, value)| [key, value]))?)
            }
        };
        Ok(Expr { kind, operands })
    }

    /// A chain such as `a + b + c` becomes one node, so that its length does not count as depth.
    fn binary(&mut self, binary: &ast::BinOp) -> Outcome<Expr> {
        use ast::BinOpKind as Op;
        let compare = |comparison| Kind::Compare(vec![comparison]);
        let kind = match binary.op {
            Op::Add => Kind::Sum,
            Op::Concat => Kind::Concatenation,
            Op::ScAnd => Kind::And,
            Op::ScOr => Kind::Or,
            Op::Sub => Kind::Arithmetic(Arithmetic::Subtract),
            Op::Mul => Kind::Arithmetic(Arithmetic::Multiply),
            Op::Div => Kind::Arithmetic(Arithmetic::Divide),
            Op::FloorDiv => Kind::Arithmetic(Arithmetic::FloorDivide),
            Op::Rem => Kind::Arithmetic(Arithmetic::Modulo),
            Op::Pow => Kind::Arithmetic(Arithmetic::Power),
            Op::Eq => compare(Comparison::Equal),
            Op::Ne => compare(Comparison::NotEqual),
            Op::Lt => compare(Comparison::Less),
            Op::Lte => compare(Comparison::AtMost),
            Op::Gt => compare(Comparison::Greater),
            Op::Gte => compare(Comparison::AtLeast),
            Op::In => compare(Comparison::In),
        };
        let chains = matches!(kind, Kind::Sum | Kind::Concatenation | Kind::And | Kind::Or);
        let (mut left, mut rest) = (&binary.left, vec![&binary.right]);
        while let ast::Expr::BinOp(inner) = left
            && chains
            && std::mem::discriminant(&inner.op) == std::mem::discriminant(&binary.op)
        {
            rest.push(&inner.right);
            left = &inner.left;
        }
        Ok(Expr { kind, operands: self.exprs([left].into_iter().chain(rest.into_iter().rev()))? })
    }

    fn filter(&mut self, filter: &ast::Spanned<ast::Filter>, operand: Expr) -> Outcome<Expr> {
        if filter.name == GENERATION {
            return Ok(Expr { kind: Kind::Generation, operands: vec![operand] });
        }
        if filters::find(filter.name).is_none() && !self.in_branch {
            return Err(faulty(filter.span().start_line, &filters::refusal(filter.name)).into());
        }
        let (arguments, operands) = self.arguments(operand, &filter.args)?;
        Ok(Expr { kind: Kind::Filter(filter.name.into(), arguments), operands })
    }

    fn call(&mut self, call: &ast::Call) -> Outcome<Expr> {
        let method = if let ast::Expr::GetAttr(get) = &call.expr { Some(get) } else { None };
        let first = self.expr(method.map_or(&call.expr, |get| &get.expr))?;
        let (arguments, operands) = self.arguments(first, &call.args)?;
        let kind = match method {
            Some(get) => Kind::MethodCall(get.name.into(), arguments),
            None => Kind::Call(arguments),
        };
        Ok(Expr { kind, operands })
    }

    fn arguments(&mut self, first: Expr, written: &[ast::CallArg]) -> Outcome<(Vec<Argument>, Vec<Expr>)> {
        let (mut arguments, mut operands) = (Vec::new(), vec![first]);
        for argument in written {
            let (argument, value) = match argument {
                ast::CallArg::Pos(value) => (Argument::Positional, value),
                ast::CallArg::Kwarg(name, value) => (Argument::Named((*name).into()), value),
                ast::CallArg::PosSplat(value) => (Argument::Starred, value),
                ast::CallArg::KwargSplat(value) => (Argument::DoubleStarred, value),
            };
            arguments.push(argument);
            operands.push(self.expr(value)?);
        }
        Ok((arguments, operands))
    }
}

/// Jinja evaluates the arguments of a block's filter within that block, and we do so outside it.
fn reads_what_it_sets(filtered: &Expr) -> bool {
    let (mut read, mut sets_it) = (foldhash::HashSet::default(), false);
    for argument in &filtered.operands[1..] {
        argument.walk(&mut |node| {
            if let Node::Expr(Expr { kind: Kind::Variable(variable), .. }) = node {
                read.insert(&*variable.name);
            }
        });
    }
    filtered.operands[0].walk(&mut |node| match node {
        Node::Statement(Statement::Set(Target::Variable(variable), _)) => sets_it |= read.contains(&*variable.name),
        Node::Statement(Statement::Set(Target::Unpacked(_), _)) => sets_it |= !read.is_empty(),
        _ => {}
    });
    sets_it
}

fn constant_kind(value: &minijinja::Value) -> Outcome<Kind> {
    Ok(match value.kind() {
        ValueKind::Bool => Kind::Bool(value.is_true()),
        ValueKind::String => Kind::Text(value.as_str().unwrap_or_default().into()),
        ValueKind::Number if value.is_integer() => Kind::Int(value.as_i64().ok_or_else(overflow)?),
        ValueKind::Number => Kind::Float(f64::try_from(value.clone()).map_err(syntax_error)?),
        _ => Kind::None,
    })
}

fn comparison(written: &ast::CompareOpKind) -> Comparison {
    match written {
        ast::CompareOpKind::Eq => Comparison::Equal,
        ast::CompareOpKind::Ne => Comparison::NotEqual,
        ast::CompareOpKind::Lt => Comparison::Less,
        ast::CompareOpKind::Lte => Comparison::AtMost,
        ast::CompareOpKind::Gt => Comparison::Greater,
        ast::CompareOpKind::Gte => Comparison::AtLeast,
        ast::CompareOpKind::In => Comparison::In,
        ast::CompareOpKind::NotIn => Comparison::NotIn,
    }
}
