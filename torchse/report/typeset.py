"""A table as LaTeX or Markdown, in which names stay text."""

import re

from torchse.report.page import Table

LATEX = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "#$%&_{}"},
        **{letter: f"{{{letter}}}" for letter in "[]*!?"},  # which a new row, or a ligature, would take up
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def latex(table: Table, note: str) -> str:
    """A `tabular` in the style of the `booktabs` package, under `note` as a comment."""

    def name(text: str) -> str:
        return re.sub(r"(?<=-)(?=-)", "{}", text.translate(LATEX))

    def figure(text: str) -> str:
        return text.replace("-", "$-$").replace("±", r"$\pm$").replace("–", "--")

    rows = [[*map(name, row[: table.labels]), *map(figure, row[table.labels :])] for row in table.rows]
    head, *body = (" & ".join(row) + r" \\" for row in ([*map(name, table.header)], *rows))
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([f"% {note}", r"% Needs \usepackage{booktabs}.", *lines, r"\end{tabular}", ""])


def markdown(table: Table, note: str) -> str:
    """A table as GitHub writes them, above `note`."""

    def name(text: str) -> str:
        return re.sub(r"[!-,.:-@\[-`{-~]", r"\\\g<0>", text)  # ASCII punctuation but for - and /

    rule = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
    rows = [[*map(name, row[: table.labels]), *row[table.labels :]] for row in table.rows]
    return (
        "".join(f"| {' | '.join(row)} |\n" for row in ([*map(name, table.header)], rule, *rows))
        + f"\n{note}\n"
    )
