//! Compares what two kernels reach. Each pair of functions or constants is listed once, however many kernels share it.

use foldhash::{HashMap, HashSet};

use super::Part;
use super::listing::{Item, Line, Lister, Listing, Reached};

/// An old item and the new one in its place. One that only a side reaches lacks the other.
type Items = [Option<Item>; 2];

struct Node {
    items: Items,
    /// Empty for a kernel.
    name: String,
    children: Vec<usize>,
    parents: Vec<usize>,
    /// Whether its own lines differ.
    differs: bool,
    /// What differs in it, or in anything that it reaches.
    parts: Vec<Part>,
}

pub struct Graph<'a> {
    listers: [Lister<'a>; 2],
    nodes: Vec<Node>,
    numbers: HashMap<Items, usize>,
}

impl<'a> Graph<'a> {
    pub fn new(old: Lister<'a>, new: Lister<'a>) -> Self {
        Self { listers: [old, new], nodes: Vec::new(), numbers: HashMap::default() }
    }

    /// Compares two kernels, and whatever they reach that is not known yet. The result stands for them.
    pub fn add(&mut self, old: Option<Item>, new: Option<Item>) -> usize {
        let mut next = self.nodes.len();
        let root = self.number([old, new], String::new());
        while next < self.nodes.len() {
            self.compare(next);
            next += 1;
        }
        root
    }

    fn number(&mut self, items: Items, name: String) -> usize {
        let number = *self.numbers.entry(items).or_insert(self.nodes.len());
        if number == self.nodes.len() {
            let (children, parents, parts) = Default::default();
            self.nodes.push(Node { items, name, children, parents, differs: false, parts });
        }
        number
    }

    fn list(&self, node: usize) -> [Listing; 2] {
        [0, 1].map(|side| self.nodes[node].items[side].map(|item| self.listers[side].list(item)).unwrap_or_default())
    }

    fn compare(&mut self, node: usize) {
        let [old, new] = self.list(node);
        if old.lines != new.lines {
            let is_code = self.nodes[node].items.iter().flatten().any(Item::is_code);
            self.nodes[node].differs = true;
            self.mark(node, if is_code { Part::Instructions } else { Part::Constants });
        }
        for (name, items) in pair_by_name(old.reached, new.reached) {
            let child = self.number(items, name);
            self.nodes[node].children.push(child);
            self.nodes[child].parents.push(node);
            for part in self.nodes[child].parts.clone() {
                self.mark(node, part);
            }
        }
    }

    /// Notes that a part differs in a node, and so in all that reach it.
    fn mark(&mut self, node: usize, part: Part) {
        let mut pending = vec![node];
        while let Some(node) = pending.pop().map(|number| &mut self.nodes[number]) {
            if !node.parts.contains(&part) {
                node.parts.push(part);
                pending.extend(&node.parents);
            }
        }
    }

    pub fn differing_parts(&self, root: usize) -> Vec<Part> {
        [Part::Instructions, Part::Constants].into_iter().filter(|part| self.nodes[root].parts.contains(part)).collect()
    }

    /// For each side the kernel, then each differing function or constant that it reaches.
    pub fn listings(&self, root: usize) -> [Vec<Line>; 2] {
        let (mut order, mut seen, mut next) = (vec![root], HashSet::from_iter([root]), 0);
        while let Some(&node) = order.get(next) {
            let children = self.nodes[node].children.iter().copied();
            order.extend(children.filter(|&child| !self.nodes[child].parts.is_empty() && seen.insert(child)));
            next += 1;
        }
        let (mut sides, mut labels) = ([Vec::new(), Vec::new()], [0, 0]);
        for node in order.into_iter().filter(|&node| node == root || self.nodes[node].differs) {
            for (side, listing) in self.list(node).into_iter().enumerate() {
                if node != root && self.nodes[node].items[side].is_some() {
                    sides[side].push(Line { text: format!("{}:", self.nodes[node].name), ..Line::default() });
                }
                for line in listing.lines {
                    sides[side].push(Line { label: line.label.map(|label| labels[side] + label), ..line });
                }
                labels[side] += listing.labels;
            }
        }
        sides
    }
}

/// Those of one name, such as strings, go in the order in which they are reached.
fn pair_by_name(old: Vec<Reached>, new: Vec<Reached>) -> Vec<(String, Items)> {
    let mut waiting = HashMap::<String, Vec<usize>>::default();
    for (index, reached) in old.iter().enumerate().rev() {
        waiting.entry(reached.name.clone()).or_default().push(index);
    }
    let mut pairs: Vec<(String, Items)> = old.into_iter().map(|it| (it.name, [Some(it.item), None])).collect();
    for Reached { name, item } in new {
        match waiting.get_mut(&name).and_then(Vec::pop) {
            Some(index) => pairs[index].1[1] = Some(item),
            None => pairs.push((name, [None, Some(item)])),
        }
    }
    pairs
}
