//! The call graph, kept backwards: every question about effects is "who reaches this?".

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use llmol_compiler::Analysis;
use llmol_compiler::tree::{Arg, Args, Call, CallLine, Callee, Checked, DefId, Expr, Literal, Position, StmtKind};
use llmol_vm::methods::{Builtin, EffectMethod};

const EMIT: Callee = Callee::Builtin(Builtin::Effect(EffectMethod::Emit));
const SUBSCRIBE: Callee = Callee::Builtin(Builtin::Effect(EffectMethod::Subscribe));

/// A chain shows this many of its steps, and then skips to its end.
const SHOWN_STEPS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node<'a> {
    Main,
    Method(Callee),
    /// Stands between an `emit` and the handlers subscribed under this name, or under a computed one.
    Handlers(Option<&'a str>),
    /// What an `emit` with a computed name may start.
    AllHandlers,
}

impl Node<'_> {
    pub fn of(def: Option<DefId>) -> Node<'static> {
        def.map_or(Node::Main, |def| Node::Method(Callee::Def(def)))
    }
}

pub(crate) struct Graph<'a> {
    pub checked: &'a Checked,
    callers: HashMap<Node<'a>, Vec<(Node<'a>, Position)>>,
    /// Each method that is named anywhere, in the order of first mention.
    methods: Vec<Callee>,
}

/// For everything that reaches a set of methods, the first step of a shortest way there.
pub(crate) struct Routes<'a>(HashMap<Node<'a>, Route<'a>>);

#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    next: Node<'a>,
    /// Where the first step is written.
    pub at: Position,
    pub end: Callee,
    steps: usize,
}

impl<'a> Graph<'a> {
    pub fn new(analysis: &'a Analysis) -> Graph<'a> {
        let mut graph = Graph { checked: &analysis.checked, callers: HashMap::default(), methods: Vec::new() };
        for site in &analysis.calls {
            graph.link(Node::of(site.caller), Node::Method(site.callee), site.at);
        }
        if graph.callers.contains_key(&Node::Method(SUBSCRIBE)) {
            for_each_call_line(graph.checked, |def, at, line| graph.link_events(Node::of(def), at, &line.call));
        }
        graph
    }

    fn link(&mut self, from: Node<'a>, to: Node<'a>, at: Position) {
        let callers = self.callers.entry(to).or_default();
        if let (Node::Method(method), true) = (to, callers.is_empty()) {
            self.methods.push(method);
        }
        callers.push((from, at));
    }

    fn link_events(&mut self, caller: Node<'a>, at: Position, call: &'a Call) {
        let name = event_name(call);
        if call.callee == SUBSCRIBE {
            for handler in call.passed_methods() {
                self.link(Node::Handlers(name), Node::Method(handler), at);
                self.link(Node::AllHandlers, Node::Method(handler), at);
            }
        }
        if call.callee == EMIT && name.is_some() {
            self.link(caller, Node::Handlers(name), at);
            self.link(caller, Node::Handlers(None), at);
        } else if call.callee == EMIT || call.passed_methods().any(|method| method == EMIT) {
            self.link(caller, Node::AllHandlers, at);
        }
    }

    pub fn methods(&self) -> impl Iterator<Item = Callee> {
        self.methods.iter().copied()
    }

    /// All that a run can reach.
    pub fn reached_from_main(&self) -> HashSet<Node<'a>> {
        let mut callees = HashMap::<_, Vec<_>>::default();
        for (&callee, callers) in &self.callers {
            callers.iter().for_each(|&(caller, _)| callees.entry(caller).or_default().push(callee));
        }
        let (mut reached, mut open) = (HashSet::default(), vec![Node::Main]);
        while let Some(node) = open.pop() {
            reached.insert(node);
            open.extend(callees.remove(&node).unwrap_or_default());
        }
        reached
    }

    /// One breadth-first search, from the wanted methods back through their callers.
    pub fn routes_to(&self, wanted: impl Fn(Callee) -> bool) -> Routes<'a> {
        let mut routes = HashMap::default();
        let mut queue: VecDeque<_> =
            self.methods().filter(|&end| wanted(end)).map(|end| (Node::Method(end), end, 1)).collect();
        while let Some((next, end, steps)) = queue.pop_front() {
            for &(caller, at) in self.callers.get(&next).into_iter().flatten() {
                if let Entry::Vacant(entry) = routes.entry(caller) {
                    entry.insert(Route { next, at, end, steps });
                    queue.push_back((caller, end, steps + 1));
                }
            }
        }
        Routes(routes)
    }

    /// The way from `start`, which must have one, such as `local.top → local.say (line 2) → core.print (line 1)`.
    pub fn chain(&self, routes: &Routes<'a>, start: Node<'a>) -> String {
        let Route { end, steps, at: first, .. } = routes.0[&start];
        let mut chain = self.label(start);
        let mut node = start;
        for _ in 0..steps.min(SHOWN_STEPS) {
            let Route { next, at, .. } = routes.0[&node];
            let place =
                if at.file == first.file { "line" } else { &format!("{}, line", self.checked.files[at.file as usize]) };
            chain += &format!(" → {} ({place} {})", self.label(next), at.line);
            node = next;
        }
        if steps > SHOWN_STEPS {
            chain += &format!(" → … → {} ({steps} calls in all)", self.checked.target_name(end));
        }
        chain
    }

    fn label(&self, node: Node<'a>) -> String {
        match node {
            Node::Main => "main".to_owned(),
            Node::Method(method) => self.checked.target_name(method),
            Node::Handlers(Some(name)) => format!("the event '{name}'"),
            Node::Handlers(None) | Node::AllHandlers => "an event".to_owned(),
        }
    }
}

impl<'a> Routes<'a> {
    pub fn from(&self, node: Node<'a>) -> Option<Route<'a>> {
        self.0.get(&node).copied()
    }

    /// The defs that have a route, in no particular order.
    pub fn defs(&self) -> impl Iterator<Item = DefId> {
        self.0.keys().filter_map(|node| match node {
            Node::Method(Callee::Def(def)) => Some(*def),
            _ => None,
        })
    }
}

/// Every `call` line of the program, with the def that holds it.
pub(crate) fn for_each_call_line<'a>(checked: &'a Checked, mut f: impl FnMut(Option<DefId>, Position, &'a CallLine)) {
    let defs = (0..).map(DefId).zip(&checked.defs).map(|(id, def)| (Some(id), &def.body));
    for (def, body) in defs.chain([(None, &checked.main)]) {
        for statement in body {
            statement.visit(&mut |statement| {
                if let StmtKind::Call(line) = &statement.kind {
                    f(def, statement.at, line);
                }
            });
        }
    }
}

/// The `name` of an `emit` or `subscribe`, their first parameter, if it is a literal.
fn event_name(call: &Call) -> Option<&str> {
    let Args::Written(args) = &call.args else { return None };
    args.iter().find_map(|arg| match arg {
        (0, Arg::Value(Expr::Literal(Literal::Text(name)))) => Some(&**name),
        _ => None,
    })
}
