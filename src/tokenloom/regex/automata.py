"""From a pattern to the kernel's automaton: a DFA where one will do, and else an NFA."""

from contextlib import suppress

import numpy as np

from tokenloom._kernel import Automaton
from tokenloom.errors import UnsupportedError
from tokenloom.regex.dfa import Dfa, compile_dfa
from tokenloom.regex.nfa import Nfa
from tokenloom.regex.parser import parse
from tokenloom.regex.prefilter import leading_bytes
from tokenloom.regex.syntax import Node
from tokenloom.spec import Pattern


def compile_pattern(pattern: Pattern) -> Automaton:
    node = parse(pattern)
    with suppress(UnsupportedError):
        return dfa_automaton(compile_dfa(node))
    try:
        return nfa_automaton(node)
    except UnsupportedError as error:
        raise UnsupportedError(f"{error}, in the pattern {pattern.text[:200]!r}") from None


def dfa_automaton(dfa: Dfa) -> Automaton:
    return Automaton.dfa(dfa.classes, dfa.transitions, dfa.starts, *dfa.leading_bytes())


def nfa_automaton(node: Node) -> Automaton:
    nfa = Nfa(node)
    sets = {members: index for index, members in enumerate(dict.fromkeys(s.set for s in nfa.steps))}
    rows = [(step.kind, step.next, step.other, sets[step.set], step.argument) for step in nfa.steps]
    bounds = [members.bounds.tolist() for members in sets]
    return Automaton.nfa(np.array(rows, np.uint32), bounds, nfa.start, *leading_bytes(node))
