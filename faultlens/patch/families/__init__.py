"""Fix templates. Each family looks at one node of a syntax tree, and offers edits of it.

None catches an error, deletes a statement, makes a condition constant or takes a value from a test:
such edits turn tests green far more often than they mend code.
"""

from collections.abc import Callable, Iterator

from faultlens.patch.families.absence import absence
from faultlens.patch.families.bounds import bounds
from faultlens.patch.families.grouping import grouping
from faultlens.patch.families.guards import guards
from faultlens.patch.families.names import names, stand_ins
from faultlens.patch.families.operators import negations, operators, slips
from faultlens.patch.families.order import order
from faultlens.patch.families.steps import dropped_results, missing_updates
from faultlens.patch.families.terms import clamps, terms
from faultlens.patch.scope import Fix, Scope
from faultlens.patch.syntax import Syntax

# By the fault that each mends, worded to follow "Mends".
FAMILIES: dict[str, Callable[[Syntax, Scope], Iterator[Fix]]] = {
    "a wrong token": slips,
    "a wrong operator": operators,
    "a wrong negation": negations,
    "a bound that is off": bounds,
    "a swapped pair": order,
    "a wrong name": names,
    "a wrong value": stand_ins,
    "a wrong grouping": grouping,
    "an empty value mistaken for an absent one": absence,
    "a missing guard": guards,
    "a missing or stray term": terms,
    "a missing limit": clamps,
    "a dropped result": dropped_results,
    "a missing update": missing_updates,
}
