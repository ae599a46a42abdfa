//! Finds the cycles of a call graph, by Kosaraju's algorithm.

use super::{CallGraph, Lists, NONE};

/// The number of each function's strongly connected component. Callers have lower numbers.
pub fn components(graph: &CallGraph, sites: &Lists) -> Vec<u32> {
    let count = graph.functions.len();
    let callers = Lists::new(count, graph.sites.iter().map(|site| site.callee));
    let (mut components, mut waiting) = (vec![NONE; count], Vec::new());
    for (start, number) in postorder(graph, sites).into_iter().rev().zip(0..) {
        waiting.push(start);
        while let Some(member) = waiting.pop() {
            if components[member as usize] == NONE {
                components[member as usize] = number;
                let calls = callers.of(member).iter();
                waiting.extend(calls.filter_map(|&site| graph.sites[site as usize].function));
            }
        }
    }
    components
}

fn postorder(graph: &CallGraph, sites: &Lists) -> Vec<u32> {
    let mut is_seen = vec![false; graph.functions.len()];
    let (mut done, mut stack) = (Vec::with_capacity(is_seen.len()), Vec::new());
    for start in 0..is_seen.len() as u32 {
        if !std::mem::replace(&mut is_seen[start as usize], true) {
            stack.push((start, sites.of(start).iter()));
        }
        while let Some((function, own)) = stack.last_mut() {
            let mut callees = own.filter_map(|&site| graph.sites[site as usize].callee);
            if let Some(callee) = callees.find(|&callee| !is_seen[callee as usize]) {
                is_seen[callee as usize] = true;
                stack.push((callee, sites.of(callee).iter()));
            } else {
                done.push(*function);
                stack.pop();
            }
        }
    }
    done
}
