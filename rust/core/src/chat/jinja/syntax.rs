//! The tree that is evaluated. It is our own, so that the parser's stays within one file.

/// Code that runs in a frame of its own: the template, a macro, or a recursive loop.
#[derive(Default)]
pub struct Function {
    pub scope: Scope,
    /// How many functions enclose it.
    pub level: u32,
    pub slots: u32,
}

/// Statements whose assignments are not seen outside them.
#[derive(Default)]
pub struct Scope {
    pub parameters: Vec<Target>,
    /// The defaults of a macro's parameters, or a loop's condition.
    pub expressions: Vec<Expr>,
    pub body: Vec<Statement>,
    /// The variables that it assigns, each with the outer one whose value it starts with.
    pub locals: Vec<(Variable, Option<Place>)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    /// That of the function in whose frame it lies.
    pub level: u32,
    pub slot: u32,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Box<str>,
    pub place: Place,
}

#[derive(Clone)]
pub enum Target {
    Variable(Variable),
    /// An attribute of a namespace.
    Attribute(Variable, Box<str>),
    Unpacked(Vec<Target>),
}

pub enum Statement {
    Text(Box<str>),
    Emit(Expr),
    /// The conditions with their bodies, and the body of `else`.
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    For(Box<For>),
    Set(Target, Expr),
    /// The values of the scope's parameters.
    With(Vec<Expr>, Box<Scope>),
    Break,
    Continue,
}

pub struct For {
    pub items: Expr,
    /// Its parameter is the item, and its expression the condition.
    pub condition: Option<Scope>,
    /// Its parameters are the item and `loop`. It has a frame only if the loop is recursive.
    pub round: Function,
    pub otherwise: Scope,
    pub is_recursive: bool,
}

/// An attribute of a namespace that can leave all further rounds of a loop with nothing to do.
///
/// In place of `break`, templates put the body under a flag such as `{% if not ns.found %}`. Going through the remaining
/// rounds would make their search through earlier messages take quadratic time.
pub struct Flag<'a> {
    pub namespace: Place,
    pub name: &'a str,
    pub is_idle_when: bool,
}

impl For {
    pub fn flag(&self) -> Option<Flag<'_>> {
        let scope = &self.round.scope;
        let ([Statement::If(branches, otherwise)], None) = (&scope.body[..], &self.condition) else { return None };
        let (condition, body) = &branches[0];
        let (test, is_idle_when) = match (branches.len() == 1 && otherwise.is_empty(), &condition.kind) {
            (true, Kind::And) => (&condition.operands[0], false),
            (true, _) => (condition, false),
            (false, _) if body.is_empty() => (condition, true),
            (false, _) => return None,
        };
        let (test, is_idle_when) =
            if let Kind::Not = test.kind { (&test.operands[0], !is_idle_when) } else { (test, is_idle_when) };
        let (Kind::Attribute(name), [Expr { kind: Kind::Variable(owner), .. }]) = (&test.kind, &test.operands[..])
        else {
            return None;
        };
        // Only a namespace from outside the loop is the same in each round.
        let is_outer = matches!(&scope.parameters[0], Target::Variable(item) if item.name != owner.name)
            && scope.locals.iter().all(|(local, _)| local.name != owner.name);
        is_outer.then_some(Flag { namespace: owner.place, name, is_idle_when })
    }
}

pub struct Macro {
    pub name: Box<str>,
    /// Its parameters are the declared ones, and then those of [`Macro::IMPLIED`] that it uses.
    pub function: Function,
    pub declared: usize,
}

impl Macro {
    pub const IMPLIED: [&str; 3] = ["caller", "varargs", "kwargs"];
}

pub struct Expr {
    pub kind: Kind,
    pub operands: Vec<Expr>,
}

/// How an argument is written.
pub enum Argument {
    Positional,
    Named(Box<str>),
    Starred,
    DoubleStarred,
}

/// Where a kind has a list of arguments, the first operand is what it applies to, and the others are the arguments.
pub enum Kind {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Box<str>),
    Variable(Variable),
    Attribute(Box<str>),
    Item,
    /// The operands are the sequence, the start, the stop and the step.
    Slice,
    Not,
    Negative,
    And,
    Or,
    /// A chain of `+`.
    Sum,
    /// A chain of `~`.
    Concatenation,
    Arithmetic(Arithmetic),
    /// One comparison between each two operands.
    Compare(Vec<Comparison>),
    /// The operands are the condition, the value if it holds, and perhaps the value if it does not.
    Conditional,
    /// An unknown filter or test is a fault only once it is reached.
    Filter(Box<str>, Vec<Argument>),
    Test(Box<str>, Vec<Argument>),
    Call(Vec<Argument>),
    MethodCall(Box<str>, Vec<Argument>),
    List,
    Tuple,
    /// The operands are keys and values in turn.
    Dict,
    /// The text that some statements write.
    Block(Box<Scope>),
    /// transformers' tag around what the assistant writes. Its operand is a block.
    Generation,
    Macro(Box<Macro>),
}

impl From<Kind> for Expr {
    fn from(kind: Kind) -> Self {
        Self { kind, operands: Vec::new() }
    }
}

impl Expr {
    /// Calls `visit` for this expression and all within it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        visit(Node::Expr(self));
        self.operands.iter().for_each(|operand| operand.walk(visit));
        match &self.kind {
            Kind::Block(scope) => scope.walk(visit),
            Kind::Macro(definition) => definition.function.scope.walk(visit),
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Statement(&'a Statement),
    Expr(&'a Expr),
}

impl Scope {
    /// Calls `visit` for every statement and expression in it, however deep.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Node<'a>)) {
        self.expressions.iter().for_each(|expr| expr.walk(visit));
        walk_all(&self.body, visit);
    }
}

fn walk_all<'a>(body: &'a [Statement], visit: &mut impl FnMut(Node<'a>)) {
    for statement in body {
        visit(Node::Statement(statement));
        match statement {
            Statement::Emit(expr) | Statement::Set(_, expr) => expr.walk(visit),
            Statement::If(branches, otherwise) => {
                for (condition, body) in branches {
                    condition.walk(visit);
                    walk_all(body, visit);
                }
                walk_all(otherwise, visit);
            }
            Statement::For(each) => {
                each.items.walk(visit);
                each.condition.iter().chain([&each.round.scope, &each.otherwise]).for_each(|scope| scope.walk(visit));
            }
            Statement::With(values, scope) => {
                values.iter().for_each(|value| value.walk(visit));
                scope.walk(visit);
            }
            Statement::Text(_) | Statement::Break | Statement::Continue => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}
