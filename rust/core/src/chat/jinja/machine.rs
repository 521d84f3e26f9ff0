//! Runs a template's tree.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::arguments::Arguments;
use super::fault::{Outcome, failure};
use super::functions::{self, Namespaces, check_attribute};
use super::meter::{Charge, Meter, over_limit};
use super::syntax::{Argument, Expr, Flag, For, Function, Kind, Macro, Place, Scope, Statement, Target};
use super::traced::{Builder, Origin, Run, Str};
use super::value::{self, Builtin, Dict, FrameId, Items, List, ListKind, Loop, Sifted, Value};
use super::{access, comparing, filters, methods, operators, predicates, printing};
use crate::limits::template as limits;
use crate::{Result, memory};

/// More than the deepest function and the deepest value need together, also in a build that is not optimized.
const STACK_ROOM: usize = 384 << 10;
const STEPS_BETWEEN_CHECKS: usize = 1 << 18;

pub struct Settings<'c> {
    /// Whether to note, with each character, the message that a loop was at.
    pub marks_rounds: bool,
    /// About how long the output will be.
    pub expected_len: usize,
    /// The day that `strftime_now` gives in place of the clock's time.
    pub date: Option<chrono::NaiveDate>,
    /// Is called now and then, and stops the work by returning an error.
    pub check: &'c mut dyn FnMut() -> Result<()>,
}

pub struct Output {
    pub text: String,
    pub runs: Vec<Run>,
    /// If rounds are marked, the text of each `generation` tag, as transformers places it. It is `None` where that is
    /// not the text's true place, as can happen to a tag in a macro.
    pub generated: Vec<Option<Range<usize>>>,
}

pub(super) fn run<'a>(
    root: &'a Function,
    inputs: &'a [(Box<str>, u32)],
    variable: impl Fn(&str) -> Option<Value<'a>>,
    meter: &'a Meter,
    settings: Settings,
) -> Outcome<Output> {
    let mut out = Builder::new(meter);
    out.reserve(settings.expected_len.min(meter.max_text))?;
    let mut machine = Machine {
        meter,
        next_check: meter.steps() + STEPS_BETWEEN_CHECKS,
        settings,
        slots: Vec::new(),
        slots_charge: Charge::new(meter),
        frames: Vec::new(),
        frame: Frame::default(),
        calls: 0,
        depth: 0,
        operands: Vec::new(),
        namespaces: Namespaces::default(),
        out,
        written: None,
        awaits_message: false,
        generated: Vec::new(),
    };
    machine.in_frame(root, Frame::default().id, |machine| {
        for (name, slot) in inputs {
            let value = variable(name).or_else(|| Builtin::find(name).map(Value::Builtin));
            machine.slots[*slot as usize] = value.unwrap_or(Value::Undefined(name));
        }
        machine.scope(&root.scope).map(drop)
    })?;
    let (text, runs) = machine.out.into_parts();
    let place = |(start, tagged): (usize, Str)| {
        Some(start..start + tagged.len()).filter(|range| text.get(range.clone()) == Some(&*tagged))
    };
    Ok(Output { generated: machine.generated.into_iter().map(place).collect(), text, runs })
}

#[derive(Clone, Copy)]
struct Frame {
    id: FrameId,
    level: u32,
    /// Where its slots start.
    base: usize,
    /// The index of the frame in which its function was defined.
    parent: usize,
}

impl Default for Frame {
    fn default() -> Self {
        Self { id: FrameId { index: 0, serial: 0 }, level: 0, base: 0, parent: 0 }
    }
}

#[derive(PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

struct Machine<'a, 'c> {
    meter: &'a Meter,
    next_check: usize,
    settings: Settings<'c>,
    slots: Vec<Value<'a>>,
    slots_charge: Charge<'a>,
    frames: Vec<Frame>,
    /// The frame whose code is running.
    frame: Frame,
    calls: usize,
    /// How often [`Machine::deeper`] has been entered and not left.
    depth: usize,
    /// The operands of the chains of `+` and `~` that are being evaluated.
    operands: Vec<Value<'a>>,
    namespaces: Namespaces<'a>,
    out: Builder<'a>,
    /// While `out` collects the text of a block or a macro, the length of the template's own output.
    written: Option<usize>,
    /// The innermost loop goes over indices, and its round has not yet picked its message.
    awaits_message: bool,
    generated: Vec<(usize, Str<'a>)>,
}

impl<'a> Machine<'a, '_> {
    // Frames and variables.

    /// All recursion that the depth of the tree does not bound goes through here.
    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.depth > limits::CALLS {
            return Err(over_limit("calls itself too deeply", limits::CALLS, None));
        }
        self.depth += 1;
        let outcome = stacker::maybe_grow(STACK_ROOM, 4 * STACK_ROOM, || work(self));
        self.depth -= 1;
        outcome
    }

    /// Runs `work` in a new frame for `function`, which was defined in the frame `parent`.
    fn in_frame<T>(
        &mut self,
        function: &Function,
        parent: FrameId,
        work: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        self.pace(8 + function.slots as usize)?;
        let (id, base) = (FrameId { index: self.frames.len(), serial: self.calls }, self.slots.len());
        self.calls += 1;
        self.slots_charge.reserve(&mut self.slots, function.slots as usize)?;
        self.slots.resize(base + function.slots as usize, Value::MISSING);
        self.frames.push(Frame { id, level: function.level, base, parent: parent.index });
        let outer = std::mem::replace(&mut self.frame, self.frames[id.index]);
        let outcome = self.deeper(work);
        self.frame = outer;
        self.frames.pop();
        self.slots.truncate(base);
        outcome
    }

    fn living(&self, id: FrameId) -> Outcome<Frame> {
        let frame = self.frames.get(id.index).filter(|frame| frame.id == id);
        frame.copied().ok_or_else(|| failure!("a macro or a loop is used after the macro that made it has ended"))
    }

    #[inline]
    fn slot(&mut self, place: Place) -> &mut Value<'a> {
        let mut frame = &self.frame;
        while frame.level > place.level {
            frame = &self.frames[frame.parent];
        }
        &mut self.slots[frame.base + place.slot as usize]
    }

    /// Counts steps, and lets the caller stop the work.
    #[inline]
    fn pace(&mut self, steps: usize) -> Outcome<()> {
        self.meter.spend(steps)?;
        if self.meter.steps() > self.next_check {
            self.next_check = self.meter.steps() + STEPS_BETWEEN_CHECKS;
            (self.settings.check)()?;
        }
        Ok(())
    }

    fn assign(&mut self, target: &'a Target, value: Value<'a>) -> Outcome<()> {
        match target {
            Target::Variable(variable) => *self.slot(variable.place) = value,
            Target::Attribute(variable, name) => {
                let Value::Namespace(namespace) = self.slot(variable.place) else {
                    return Err(failure!("cannot assign attribute on non-namespace object"));
                };
                let mut attributes = namespace.borrow_mut();
                match attributes.field_mut(name) {
                    Some(old) => *old = value,
                    None => check_attribute(name).and_then(|()| attributes.insert(Str::own(name).into(), value))?,
                }
            }
            Target::Unpacked(targets) => {
                let items = value.items(self.meter)?;
                if items.len() != targets.len() {
                    return Err(failure!("cannot unpack {} values into {} variables", items.len(), targets.len()));
                }
                self.meter.note(items.len());
                targets.iter().zip(items.iter()).try_for_each(|(target, item)| self.assign(target, item))?;
            }
        }
        Ok(())
    }

    // Statements.

    fn enter(&mut self, scope: &'a Scope) {
        self.meter.note(scope.locals.len());
        for (local, outer) in &scope.locals {
            let value = outer.map_or(Value::Undefined(&local.name), |outer| self.slot(outer).clone());
            *self.slot(local.place) = value;
        }
    }

    fn scope(&mut self, scope: &'a Scope) -> Outcome<Flow> {
        self.enter(scope);
        self.body(&scope.body)
    }

    fn body(&mut self, body: &'a [Statement]) -> Outcome<Flow> {
        for statement in body {
            let flow = match statement {
                Statement::Text(text) => self.out.own(text).map(|()| Flow::Next),
                Statement::Emit(expr) => self.emit(expr).map(|()| Flow::Next),
                Statement::Set(target, value) => self.set(target, value).map(|()| Flow::Next),
                Statement::If(branches, otherwise) => {
                    let mut chosen = otherwise;
                    for (condition, body) in branches {
                        if self.holds(condition)? {
                            chosen = body;
                            break;
                        }
                    }
                    self.body(chosen)
                }
                Statement::For(each) => self.for_statement(each),
                Statement::With(values, scope) => self.with(values, scope),
                Statement::Break => Ok(Flow::Break),
                Statement::Continue => Ok(Flow::Continue),
            }?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    #[inline(never)]
    fn with(&mut self, values: &'a [Expr], scope: &'a Scope) -> Outcome<Flow> {
        self.meter.note(2);
        for (parameter, value) in scope.parameters.iter().zip(values) {
            let value = self.eval(value)?;
            self.assign(parameter, value)?;
        }
        self.scope(scope)
    }

    #[inline(never)]
    fn emit(&mut self, expr: &'a Expr) -> Outcome<()> {
        if !matches!(expr.kind, Kind::Sum | Kind::Concatenation) {
            let value = self.eval(expr)?;
            return printing::write(&mut self.out, &value);
        }
        // Most output is a chain of strings, which need not be joined before it is written.
        let start = self.push_operands(expr)?;
        if !self.operands[start..].iter().all(|operand| matches!(operand, Value::Str(text) if !text.is_markup())) {
            let value = self.fold(expr, start)?;
            self.operands.push(value);
        }
        self.operands.drain(start..).try_for_each(|operand| printing::write(&mut self.out, &operand))
    }

    #[inline(never)]
    fn set(&mut self, target: &'a Target, expr: &'a Expr) -> Outcome<()> {
        let value = if let (Target::Attribute(..), Kind::Sum | Kind::Concatenation) = (target, &expr.kind) {
            // In `ns.all = ns.all + [one]`, letting go of the old value first allows it to grow in place.
            let start = self.push_operands(expr)?;
            // But `~` can print the namespace itself.
            let is_text = |operand: &Value| matches!(operand, Value::Str(_) | Value::Int(_));
            if matches!(expr.kind, Kind::Sum) || self.operands[start..].iter().all(is_text) {
                self.assign(target, Value::None)?;
            }
            self.fold(expr, start)?
        } else {
            self.eval(expr)?
        };
        if self.awaits_message && self.mark_round(&value) {
            self.awaits_message = false;
        }
        self.assign(target, value)
    }

    /// The text that `work` writes.
    fn captured(&mut self, work: impl FnOnce(&mut Self) -> Outcome<Flow>) -> Outcome<Value<'a>> {
        let (mut inner, written) = (Builder::new(self.meter), self.written);
        inner.round = self.out.round;
        self.written = written.or(Some(self.out.text().len()));
        let outer = std::mem::replace(&mut self.out, inner);
        let outcome = work(self);
        self.written = written;
        let text = std::mem::replace(&mut self.out, outer).finish();
        outcome.map(|_| text.into())
    }

    // Loops.

    #[inline(never)]
    fn for_statement(&mut self, each: &'a For) -> Outcome<Flow> {
        let items = self.eval(&each.items)?;
        match each.is_recursive {
            true => self.in_frame(&each.round, self.frame.id, |this| this.rounds(each, &items, 0)),
            false => self.rounds(each, &items, 0),
        }
    }

    fn rounds(&mut self, each: &'a For, iterable: &Value<'a>, depth: usize) -> Outcome<Flow> {
        let (items, sifted, index) = (iterable.borrow_items(self.meter)?, RefCell::default(), Cell::new(0));
        let state = Loop { syntax: each, frame: self.frame.id, items, sifted, index, depth };
        let variable = Value::object(self.meter, value::Kind::Loop(state))?;
        let Some(value::Kind::Loop(state)) = variable.kind() else { unreachable!("it was just made") };
        let (scope, outer) = (&each.round.scope, (self.out.round, self.awaits_message));
        let [item_target, loop_target] = &scope.parameters[..] else { unreachable!("a round has these two") };
        let (flag, mut has_finished_a_round) = (each.flag(), false);
        for index in 0.. {
            let Some(item) = self.item_of(state, index)? else {
                iterable.set_borrowed(false);
                break;
            };
            self.pace(2)?;
            state.index.set(index);
            if self.settings.marks_rounds {
                (self.out.round, self.awaits_message) = (outer.0, matches!(state.items, Items::Range(_)));
                self.mark_round(&item);
            }
            if index == 0 {
                self.assign(loop_target, variable.clone())?;
            }
            self.assign(item_target, item)?;
            match self.scope(scope)? {
                Flow::Break => break,
                // Jinja runs `else` unless some round has reached the end of the body.
                flow => has_finished_a_round |= flow == Flow::Next,
            }
            if has_finished_a_round && flag.as_ref().is_some_and(|flag| self.is_idle(flag)) {
                iterable.set_borrowed(false);
                break;
            }
        }
        (self.out.round, self.awaits_message) = outer;
        if has_finished_a_round { Ok(Flow::Next) } else { self.scope(&each.otherwise) }
    }

    fn is_idle(&mut self, flag: &Flag) -> bool {
        let Value::Namespace(namespace) = self.slot(flag.namespace) else { return false };
        namespace.borrow().field(flag.name).is_some_and(Value::is_true) == flag.is_idle_when
    }

    /// Notes that the round is about `item`, if that is a message or is built from one.
    fn mark_round(&mut self, item: &Value) -> bool {
        let Value::Dict(fields) = item else { return false };
        let origin = |name| match fields.field(name) {
            Some(Value::Str(text)) => Some(text.first_origin()).filter(|&origin| origin != Origin::OWN),
            _ => None,
        };
        let found = fields.field("role").and_then(|_| origin("role").or_else(|| origin("content")));
        // Later messages have higher numbers. A loop over earlier ones, within a round, only looks something up.
        self.out.round = found.filter(|found| found.0 > self.out.round.0).unwrap_or(self.out.round);
        found.is_some()
    }

    /// The item of a round. As in Jinja, the loop's condition is tried on no more items than that takes.
    #[inline]
    fn item_of(&mut self, state: &Loop<'a>, index: usize) -> Outcome<Option<Value<'a>>> {
        let Some(condition) = &state.syntax.condition else { return Ok(state.items.get(index)) };
        let outer = self.frame;
        self.frame = self.living(state.frame)?;
        let found = self.passing_item(state, condition, index);
        self.frame = outer;
        found
    }

    #[inline(never)]
    fn passing_item(&mut self, state: &Loop<'a>, condition: &'a Scope, index: usize) -> Outcome<Option<Value<'a>>> {
        let mut sifted = state.sifted.try_borrow_mut().map_err(|_| failure!("a loop's condition uses that loop"))?;
        let Sifted { tried, passed } = &mut *sifted;
        while passed.len() <= index
            && let Some(item) = state.items.get(*tried)
        {
            self.pace(2)?;
            self.assign(&condition.parameters[0], item)?;
            // A condition can look ahead in another loop, and that one's in a third.
            if self.deeper(|this| this.holds(&condition.expressions[0]))? {
                memory::push(passed, *tried as u32)?;
            }
            *tried += 1;
        }
        Ok(passed.get(index).and_then(|&at| state.items.get(at as usize)))
    }

    fn loop_attribute(&mut self, state: &Loop<'a>, name: &str) -> Outcome<Option<Value<'a>>> {
        let index = state.index.get();
        Ok(Some(match name {
            "index0" => Value::count(index),
            "index" => Value::count(index + 1),
            "first" => Value::Bool(index == 0),
            "last" => Value::Bool(self.item_of(state, index + 1)?.is_none()),
            "nextitem" => self.item_of(state, index + 1)?.unwrap_or(Value::Undefined("nextitem")),
            "previtem" if index == 0 => Value::Undefined("previtem"),
            "previtem" => return self.item_of(state, index - 1),
            "depth0" => Value::count(state.depth),
            "depth" => Value::count(state.depth + 1),
            "length" | "revindex" | "revindex0" => {
                self.item_of(state, usize::MAX)?;
                let len = if state.syntax.condition.is_some() {
                    state.sifted.borrow().passed.len()
                } else {
                    state.items.len()
                };
                Value::count(if name == "length" { len } else { len - index - usize::from(name == "revindex0") })
            }
            _ => return Ok(None),
        }))
    }

    // Expressions.

    fn holds(&mut self, expr: &'a Expr) -> Outcome<bool> {
        match &expr.kind {
            Kind::Not => Ok(!self.holds(&expr.operands[0])?),
            Kind::And | Kind::Or => {
                let decisive = matches!(expr.kind, Kind::Or);
                for operand in &expr.operands {
                    if self.holds(operand)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Kind::Compare(comparisons) => {
                let mut left = self.eval(&expr.operands[0])?;
                for (comparison, right) in comparisons.iter().zip(&expr.operands[1..]) {
                    let right = self.eval(right)?;
                    if !comparing::holds(*comparison, &left, &right, self.meter)? {
                        return Ok(false);
                    }
                    left = right;
                }
                Ok(true)
            }
            Kind::Test(name, arguments) => {
                let predicate = predicates::find(name).ok_or_else(|| failure!("{}", predicates::refusal(name)))?;
                let value = self.eval(&expr.operands[0])?;
                predicate.holds(&value, self.arguments(arguments, expr)?, self.meter)
            }
            _ => Ok(self.eval(expr)?.is_true()),
        }
    }

    #[inline]
    fn eval(&mut self, expr: &'a Expr) -> Outcome<Value<'a>> {
        self.meter.note(1);
        match &expr.kind {
            Kind::Text(text) => Ok(Str::own(text).into()),
            Kind::Variable(variable) => Ok(self.slot(variable.place).clone()),
            Kind::Attribute(name) => self.attribute(&expr.operands[0], name),
            Kind::Int(number) => Ok(Value::Int(*number)),
            _ => self.compute(expr),
        }
    }

    #[inline(never)]
    fn attribute(&mut self, owner: &'a Expr, name: &'a str) -> Outcome<Value<'a>> {
        let owner = self.eval(owner)?;
        if let Some(value::Kind::Loop(state)) = owner.kind()
            && let Some(value) = self.loop_attribute(state, name)?
        {
            return Ok(value);
        }
        access::attribute(&owner, name, self.meter)
    }

    #[inline(never)]
    fn compute(&mut self, expr: &'a Expr) -> Outcome<Value<'a>> {
        let (meter, operands) = (self.meter, &expr.operands[..]);
        match &expr.kind {
            Kind::Text(_) | Kind::Variable(_) | Kind::Attribute(_) | Kind::Int(_) => self.eval(expr),
            Kind::None => Ok(Value::None),
            Kind::Bool(truth) => Ok(Value::Bool(*truth)),
            Kind::Float(number) => Ok(Value::Float(*number)),
            Kind::Not | Kind::Compare(_) | Kind::Test(..) => self.holds(expr).map(Value::Bool),
            Kind::Item => {
                let (owner, key) = (self.eval(&operands[0])?, self.eval(&operands[1])?);
                if let (Some(value::Kind::Loop(state)), Value::Str(name)) = (owner.kind(), &key)
                    && let Some(value) = self.loop_attribute(state, name)?
                {
                    return Ok(value);
                }
                access::item(&owner, &key, meter)
            }
            Kind::Slice => self.slice(operands),
            Kind::Negative => operators::negative(&self.eval(&operands[0])?),
            Kind::And | Kind::Or => {
                let (last, others) = operands.split_last().expect("it has two operands or more");
                for operand in others {
                    let value = self.eval(operand)?;
                    if value.is_true() == matches!(expr.kind, Kind::Or) {
                        return Ok(value);
                    }
                }
                self.eval(last)
            }
            Kind::Sum | Kind::Concatenation => self.push_operands(expr).and_then(|start| self.fold(expr, start)),
            Kind::Arithmetic(operator) => {
                operators::apply(*operator, &self.eval(&operands[0])?, &self.eval(&operands[1])?, meter)
            }
            Kind::Conditional => {
                let chosen = operands.get(if self.holds(&operands[0])? { 1 } else { 2 });
                chosen.map_or(Ok(Value::MISSING), |chosen| self.eval(chosen))
            }
            Kind::Filter(name, arguments) => {
                let filter = filters::find(name).ok_or_else(|| failure!("{}", filters::refusal(name)))?;
                filter(self.eval(&operands[0])?, self.arguments(arguments, expr)?, meter)
            }
            Kind::Call(arguments) => {
                let (function, arguments) = (self.eval(&operands[0])?, self.arguments(arguments, expr)?);
                self.call(&function, arguments)
            }
            Kind::MethodCall(name, arguments) => {
                let (owner, arguments) = (self.eval(&operands[0])?, self.arguments(arguments, expr)?);
                match access::method(&owner, name) {
                    Some(name) => methods::call(&owner, name, arguments, meter),
                    None => self.call(&access::attribute(&owner, name, meter)?, arguments),
                }
            }
            Kind::List => self.list(ListKind::List, operands),
            Kind::Tuple => self.list(ListKind::Tuple, operands),
            Kind::Dict => self.dict(operands),
            Kind::Block(scope) => self.block(scope),
            Kind::Generation => self.generation(&operands[0]),
            Kind::Macro(definition) => Value::object(meter, value::Kind::Macro(definition, self.frame.id)),
        }
    }

    // These are apart from `compute`, which recurses, to keep its frame on the stack small.

    #[inline(never)]
    fn slice(&mut self, operands: &'a [Expr]) -> Outcome<Value<'a>> {
        let owner = self.eval(&operands[0])?;
        let bounds = [self.eval(&operands[1])?, self.eval(&operands[2])?, self.eval(&operands[3])?];
        access::slice(&owner, &bounds, self.meter)
    }

    #[inline(never)]
    fn list(&mut self, kind: ListKind, items: &'a [Expr]) -> Outcome<Value<'a>> {
        List::collect(self.meter, kind, items.iter().map(|item| self.eval(item))).map(Value::from)
    }

    #[inline(never)]
    fn dict(&mut self, operands: &'a [Expr]) -> Outcome<Value<'a>> {
        let mut dict = Dict::new(self.meter);
        for pair in operands.chunks_exact(2) {
            dict.insert(self.eval(&pair[0])?, self.eval(&pair[1])?)?;
        }
        Ok(dict.into())
    }

    #[inline(never)]
    fn block(&mut self, scope: &'a Scope) -> Outcome<Value<'a>> {
        self.captured(|this| this.scope(scope))
    }

    #[inline(never)]
    fn generation(&mut self, block: &'a Expr) -> Outcome<Value<'a>> {
        let text = self.eval(block)?;
        if let (Value::Str(text), true) = (&text, self.settings.marks_rounds) {
            memory::push(&mut self.generated, (self.written.unwrap_or(self.out.text().len()), text.clone()))?;
        }
        Ok(text)
    }

    /// Evaluates the operands of a chain onto `self.operands`, and says where they start.
    fn push_operands(&mut self, chain: &'a Expr) -> Outcome<usize> {
        let start = self.operands.len();
        for operand in &chain.operands {
            let value = self.eval(operand)?;
            self.operands.push(value);
        }
        Ok(start)
    }

    #[inline(never)]
    fn fold(&mut self, chain: &Expr, start: usize) -> Outcome<Value<'a>> {
        match chain.kind {
            Kind::Sum => operators::sum(self.operands.drain(start..), self.meter),
            _ => operators::concatenate(self.operands.drain(start..), self.meter),
        }
    }

    // Calls.

    #[inline]
    fn arguments(&mut self, written: &'a [Argument], call: &'a Expr) -> Outcome<Arguments<'a>> {
        let mut arguments = Arguments::default();
        for (argument, value) in written.iter().zip(&call.operands[1..]) {
            arguments.add(argument, self.eval(value)?, self.meter)?;
        }
        Ok(arguments)
    }

    #[inline(never)]
    fn call(&mut self, function: &Value<'a>, arguments: Arguments<'a>) -> Outcome<Value<'a>> {
        match (function, function.kind()) {
            (Value::Builtin(builtin), _) => {
                functions::call(*builtin, arguments, &mut self.namespaces, self.meter, self.settings.date)
            }
            (_, Some(value::Kind::Method(owner, name))) => methods::call(owner, name, arguments, self.meter),
            (_, Some(&value::Kind::Macro(definition, home))) => {
                self.living(home)?;
                self.in_frame(&definition.function, home, |this| {
                    this.bind(definition, arguments)?;
                    this.captured(|this| this.body(&definition.function.scope.body))
                })
            }
            (_, Some(value::Kind::Loop(state))) if state.syntax.is_recursive => {
                let ([items], home) = (arguments.required(["iterable"])?, self.living(state.frame)?.parent);
                self.in_frame(&state.syntax.round, self.frames[home].id, |this| {
                    this.captured(|this| this.rounds(state.syntax, &items, state.depth + 1))
                })
            }
            (_, Some(value::Kind::Joiner { separator, is_used })) => {
                arguments.required([])?;
                Ok(if is_used.replace(true) { separator.clone() } else { Str::own("").into() })
            }
            _ => Err(function.misuse("is not callable")),
        }
    }

    /// Gives the parameters of a macro their values.
    #[inline(never)]
    fn bind(&mut self, definition: &'a Macro, mut arguments: Arguments<'a>) -> Outcome<()> {
        let (scope, meter) = (&definition.function.scope, self.meter);
        let mut positional = std::mem::take(&mut arguments.positional).into_iter();
        let first_with_default = definition.declared - scope.expressions.len();
        let mut defaults = Vec::new();
        for (index, parameter) in scope.parameters.iter().enumerate() {
            let Target::Variable(variable) = parameter else { continue };
            let is_declared = index < definition.declared;
            let given = match &*variable.name {
                name if is_declared => positional.next().or_else(|| arguments.take(name)),
                "varargs" => Some(List::of(meter, ListKind::Tuple, positional.by_ref())?),
                "kwargs" => Some(arguments.take_all_named(meter)?.into()),
                name => arguments.take(name),
            };
            if given.is_none() && is_declared && index >= first_with_default {
                defaults.push((variable.place, &scope.expressions[index - first_with_default]));
            }
            *self.slot(variable.place) = given.unwrap_or(Value::Undefined(&variable.name));
        }
        if positional.next().is_some() || !arguments.named.is_empty() {
            return Err(failure!("the macro '{}' gets arguments that it does not take", definition.name));
        }
        self.enter(scope);
        for (place, default) in defaults {
            *self.slot(place) = self.eval(default)?;
        }
        Ok(())
    }
}
