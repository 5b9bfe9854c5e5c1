"""Fix templates. Each family looks at one node of a syntax tree, and offers edits of it.

None catches an error, deletes a statement, makes a condition constant or takes a value from a test:
such edits turn tests green far more often than they fix code.
"""

from collections.abc import Callable, Iterator

from faultlens.repair.patch.scope import EditScope, TemplateFix
from faultlens.repair.patch.syntax import Syntax
from faultlens.repair.patch.templates.absence import absence
from faultlens.repair.patch.templates.bounds import bounds
from faultlens.repair.patch.templates.grouping import grouping
from faultlens.repair.patch.templates.guards import guards
from faultlens.repair.patch.templates.names import names, stand_ins
from faultlens.repair.patch.templates.operators import negations, operators, slips
from faultlens.repair.patch.templates.order import order
from faultlens.repair.patch.templates.steps import dropped_results, missing_updates
from faultlens.repair.patch.templates.terms import clamps, terms

# By the fault that each fixes, worded to follow "Fixes".
TEMPLATES: dict[str, Callable[[Syntax, EditScope], Iterator[TemplateFix]]] = {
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
