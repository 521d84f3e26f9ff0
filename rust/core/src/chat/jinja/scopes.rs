//! Gives each variable a slot, by Jinja's rules.
//!
//! A scope has its own copy of each variable that it assigns, which starts with the outer value. Jinja settles all of
//! a scope's names before it looks into the scopes within it, so a macro sees variables that are assigned below it.

use foldhash::HashMap;

use super::syntax::{Expr, For, Function, Kind, Place, Scope, Statement, Target, Variable};

/// Fills in the places of all variables. Gives those that come from the template's caller, with their slots.
pub fn resolve(root: &mut Function) -> Vec<(Box<str>, u32)> {
    let mut resolver = Resolver::default();
    resolver.function(root, None);
    resolver.inputs.into_iter().collect()
}

#[derive(Default)]
struct Resolver {
    /// The names of each scope that is open, from the outside in.
    scopes: Vec<HashMap<Box<str>, Name>>,
    /// The slots so far of each function that is open.
    frames: Vec<u32>,
    inputs: HashMap<Box<str>, u32>,
    /// The variables that the innermost scope assigns.
    locals: Vec<(Variable, Option<Place>)>,
}

#[derive(Clone, Copy)]
struct Name {
    place: Place,
    is_assigned: bool,
}

/// A scope that waits until the one around it is settled.
enum Inner<'t> {
    Scope(&'t mut Scope),
    /// With the other scopes that run in its frame.
    Function(&'t mut Function, Option<(&'t mut Option<Scope>, &'t mut Scope)>),
}

impl Resolver {
    fn function(&mut self, function: &mut Function, others: Option<(&mut Option<Scope>, &mut Scope)>) {
        function.level = self.frames.len() as u32;
        self.frames.push(0);
        self.scope(&mut function.scope);
        if let Some((condition, otherwise)) = others {
            condition.iter_mut().chain([otherwise]).for_each(|scope| self.scope(scope));
        }
        function.slots = self.frames.pop().unwrap_or_default();
    }

    fn scope(&mut self, scope: &mut Scope) {
        let mut inner = Vec::new();
        self.scopes.push(HashMap::default());
        scope.parameters.iter_mut().for_each(|parameter| self.target(parameter, false));
        self.locals.clear();
        scope.expressions.iter_mut().for_each(|expr| self.expr(expr, &mut inner));
        self.body(&mut scope.body, false, &mut inner);
        scope.locals = std::mem::take(&mut self.locals);
        for each in inner {
            match each {
                Inner::Scope(scope) => self.scope(scope),
                Inner::Function(function, others) => self.function(function, others),
            }
        }
        self.scopes.pop();
    }

    fn body<'t>(&mut self, body: &'t mut [Statement], in_branch: bool, inner: &mut Vec<Inner<'t>>) {
        for statement in body {
            match statement {
                Statement::Emit(expr) => self.expr(expr, inner),
                Statement::Set(target, value) => {
                    self.expr(value, inner);
                    self.target(target, in_branch);
                }
                Statement::If(branches, otherwise) => {
                    for (condition, body) in branches {
                        self.expr(condition, inner);
                        self.body(body, true, inner);
                    }
                    self.body(otherwise, true, inner);
                }
                Statement::For(each) => {
                    let For { items, condition, round, otherwise, is_recursive } = &mut **each;
                    self.expr(items, inner);
                    if *is_recursive {
                        inner.push(Inner::Function(round, Some((condition, otherwise))));
                    } else {
                        inner.extend(condition.iter_mut().chain([&mut round.scope, otherwise]).map(Inner::Scope));
                    }
                }
                Statement::With(values, scope) => {
                    values.iter_mut().for_each(|value| self.expr(value, inner));
                    inner.push(Inner::Scope(scope));
                }
                Statement::Text(_) | Statement::Break | Statement::Continue => {}
            }
        }
    }

    fn expr<'t>(&mut self, expr: &'t mut Expr, inner: &mut Vec<Inner<'t>>) {
        expr.operands.iter_mut().for_each(|operand| self.expr(operand, inner));
        match &mut expr.kind {
            Kind::Variable(variable) => self.read(variable),
            Kind::Block(scope) => inner.push(Inner::Scope(scope)),
            Kind::Macro(definition) => inner.push(Inner::Function(&mut definition.function, None)),
            _ => {}
        }
    }

    fn target(&mut self, target: &mut Target, in_branch: bool) {
        match target {
            Target::Variable(variable) => self.assign(variable, in_branch),
            Target::Attribute(namespace, _) => self.read(namespace),
            Target::Unpacked(targets) => targets.iter_mut().for_each(|target| self.target(target, in_branch)),
        }
    }

    fn find(&self, name: &str) -> Option<Place> {
        self.scopes.iter().rev().find_map(|names| names.get(name)).map(|name| name.place)
    }

    fn innermost(&mut self) -> &mut HashMap<Box<str>, Name> {
        self.scopes.last_mut().expect("a scope is open")
    }

    fn new_slot(frames: &mut [u32], level: usize) -> u32 {
        frames[level] += 1;
        frames[level] - 1
    }

    fn input(&mut self, name: &str) -> Place {
        let slot = *self.inputs.entry(name.into()).or_insert_with(|| Self::new_slot(&mut self.frames, 0));
        Place { level: 0, slot }
    }

    fn read(&mut self, variable: &mut Variable) {
        variable.place = self.find(&variable.name).unwrap_or_else(|| {
            let place = self.input(&variable.name);
            self.innermost().insert(variable.name.clone(), Name { place, is_assigned: false });
            place
        });
    }

    fn assign(&mut self, variable: &mut Variable, in_branch: bool) {
        if let Some(name) = self.innermost().get(&variable.name).filter(|name| name.is_assigned) {
            variable.place = name.place;
            return;
        }
        // A name that is first met in a plain assignment starts undefined, even if the caller has given it.
        let outer = self.find(&variable.name).or_else(|| in_branch.then(|| self.input(&variable.name)));
        let level = self.frames.len() - 1;
        variable.place = Place { level: level as u32, slot: Self::new_slot(&mut self.frames, level) };
        self.innermost().insert(variable.name.clone(), Name { place: variable.place, is_assigned: true });
        self.locals.push((variable.clone(), outer));
    }
}
