"""R-style formulas. formulaic expands the terms; each factor is read here, never evaluated."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import InputError
from .options import DataOptions
from .terms import FUNCTIONS, Expression, Factor, Term, columns_in
from .wording import find, folded, shown

_SYMBOLS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_CATEGORY = ("C", "factor", "relevel")
_KNOWN = f"columns, C(x), factor(x), relevel(x, ref=...), I(arithmetic), {', '.join(FUNCTIONS)}"


@dataclass
class Formula:
    text: str
    names: Sequence[str]
    """The table's columns."""
    target: str | None = None
    columns: list[str] = field(default_factory=list)
    """Those that it names, apart from the ones that a dot stands for."""
    baselines: dict[str, str | None] = field(default_factory=dict)
    has_dot: bool = False
    removed: list[str] = field(default_factory=list)
    """Columns that are in no term, even through a dot."""
    bare: set[str] = field(default_factory=set)
    """Those that it writes out as they are, and not in a function."""

    def terms(self, used: Sequence[str], categories: Collection[str]) -> tuple[Term, ...]:
        """The terms, with a dot standing for the columns `used`, and categories coded as in R."""
        terms: list[Term] = []
        spanned: set[frozenset[Expression]] = {frozenset()}
        for factors in self.expanded(used)[1]:
            parts = frozenset(factor.expression for factor in factors)
            if parts in spanned:
                continue
            for factor in factors:
                computed = (
                    columns_in(factor.expression) if isinstance(factor.expression, tuple) else ()
                )
                if words := [name for name in computed if name in categories]:
                    raise InputError(
                        f"--formula: {factor.label} needs numbers, but {words[0]!r} is a category."
                    )
            coded = tuple(
                replace(factor, with_baseline=parts - {factor.expression} not in spanned)
                for factor in factors
            )
            terms.append(Term(":".join(factor.label for factor in factors), coded))
            spanned.add(parts)
        return tuple(terms)

    def expanded(self, dot: Sequence[str]) -> tuple[str | None, list[list[Factor]]]:
        import formulaic

        # R's as.factor has a Python keyword in it.
        text = re.sub(r"\bas\.factor\(", "factor(", self.text)
        text = re.sub(r"^\s*(?:C|factor)\(([\w.]+|`[^`]*`)\)\s*~", r"\1 ~", text)
        context = {"__formulaic_variables_available__": list(dot)}
        try:
            parsed = formulaic.Formula(text, _context=context)
            left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", parsed)
            sides = [[list(term.factors) for term in side] for side in (left or (), right)]
        except Exception as error:  # its parser raises many kinds, by design and by accident
            reason = str(error).partition("\n")[0]
            if isinstance(error, AttributeError):
                reason = "it must have one ~ and no |."
            bare = re.sub(r"`[^`]*`", "", self.text).lower()
            if odd := [n for n in self.names if not n.isidentifier() and n.lower() in bare]:
                reason += f" Put such a name in backticks: `{max(odd, key=len)}`."
            elif "~" not in bare:
                reason += " Write it as in y ~ a + b."
            raise InputError(f"Cannot read the formula {self.text!r}: {reason}") from error
        responses = [factor for term in sides[0] for factor in term]
        if len(responses) > 1 or any(f.eval_method.value != "lookup" for f in responses):
            raise InputError(
                "--formula: left of ~ must stand the target's name alone. For one class against "
                "the rest, use --positive. For a threshold, add a column to the data. For counts, "
                "as in cbind(yes, no), give each outcome its own row and use --sample-weight."
            )
        terms = [term for term in sides[1] if [factor.expr for factor in term] != ["1"]]
        if len(terms) == len(sides[1]):
            raise InputError("--formula: remove '- 1' or '+ 0', and use --no-intercept instead.")
        target = responses[0].expr if responses else None
        return target, [[self._factor(factor) for factor in term] for term in terms]

    def _factor(self, factor: Any) -> Factor:
        text = str(factor.expr)
        if factor.eval_method.value == "lookup":
            self.bare.add(name := find(text, self.names, "--formula"))
            return Factor(name, name)
        quoted = re.findall(r"`([^`]*)`", text)
        code = re.sub(r"`([^`]*)`", lambda found: f"_quoted{quoted.index(found[1])}", text)
        try:
            node = ast.parse(code.replace("^", "**"), mode="eval").body
            if isinstance(node, ast.Call) and ast.unparse(node.func) in _CATEGORY:
                name = self._category(node, quoted)
                return Factor(name, name)
            expression = self._expression(node, quoted)
        except (SyntaxError, KeyError, RecursionError, OverflowError):
            expression = 0.0
        if not any(columns_in(expression)):
            raise InputError(
                f"--formula: cannot use {text}. Terms are made of {_KNOWN}. "
                "Compute anything else as a column of the data."
            )
        label = text.replace(" ", "").replace("**", "^") if not quoted else text.replace("`", "")
        return Factor(expression if isinstance(expression, str) else label, expression)

    def _category(self, call: ast.Call, quoted: list[str]) -> str:
        """Note a category and its baseline: C(x, Treatment("a")) or relevel(x, ref = "a")."""
        if not call.args:
            raise KeyError(call)
        inner, *settings = [*call.args, *(keyword.value for keyword in call.keywords)]
        if isinstance(inner, ast.Call) and ast.unparse(inner.func) in _CATEGORY:
            name: Expression = self._category(inner, quoted)
        else:
            name = self._expression(inner, quoted)
        if not isinstance(name, str) or len(settings) > 1:
            raise KeyError(call)
        self.baselines.setdefault(name, None)
        for setting in settings:
            if ast.unparse(call.func) != "relevel":
                coding = setting.func if isinstance(setting, ast.Call) else setting
                if ast.unparse(coding) not in ("Treatment", "contr.treatment"):
                    raise KeyError(call)
            levels = [node.value for node in ast.walk(setting) if isinstance(node, ast.Constant)]
            sign = "-" * any(isinstance(node, ast.USub) for node in ast.walk(setting))
            self.baselines[name] = sign + shown(levels[0]) if levels else None
        return name

    def _expression(self, node: ast.expr, quoted: list[str]) -> Expression:
        def inner(part: ast.expr) -> Expression:
            return self._expression(part, quoted)

        match node:
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.Name() | ast.Attribute():
                name = ast.unparse(node)
                name = {f"_quoted{i}": text for i, text in enumerate(quoted)}.get(name, name)
                return find(name, self.names, "--formula")
            case ast.UnaryOp(op=ast.USub()):
                return ("-", 0.0, inner(node.operand))
            case ast.BinOp():
                return (_SYMBOLS[type(node.op)], inner(node.left), inner(node.right))
            case ast.Compare(ops=[operator], comparators=[right]):
                return (_SYMBOLS[type(operator)], inner(node.left), inner(right))
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str() as name)]):
                return find(name, self.names, "--formula")
            case ast.Call(args=[argument], keywords=[]):
                function = re.sub(r"^(np|numpy)\.", "", ast.unparse(node.func))
                if function == "I":
                    return inner(argument)
                if function in FUNCTIONS:
                    return (function, inner(argument))
        raise KeyError(node)


def read_formula(options: DataOptions, names: Sequence[str]) -> Formula:
    if options.features is not None or options.drop is not None:
        raise InputError("--formula names the columns itself: leave out --features and --drop.")
    formula = Formula(str(options.formula), names)
    formula.target, terms = formula.expanded([])
    if None not in (formula.target, options.target) and folded(str(formula.target)) != folded(
        shown(options.target)
    ):
        raise InputError(
            f"--formula predicts {formula.target!r}, but --target is {options.target!r}."
        )
    formula.columns = _columns(terms)
    # On a copy of `bare`, since the columns that a dot stands for are not written out.
    everything = _columns(replace(formula, bare=set()).expanded(names)[1])
    formula.has_dot = everything != formula.columns
    formula.removed = [name for name in names if name not in everything]
    return formula


def _columns(terms: list[list[Factor]]) -> list[str]:
    names = (name for term in terms for factor in term for name in columns_in(factor.expression))
    return list(dict.fromkeys(names))
