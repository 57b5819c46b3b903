from markdown_it import MarkdownIt
from markupsafe import escape

from torchse.report.page import Table
from torchse.report.typeset import latex, markdown

NAME = r"[a](b)|<i>*c*_d_ `e` \input{f} $g$ &lt; 5% #~^ --"
TABLE = Table(["system", "si_sdr"], [[NAME, "-1.500 ± 0.100"], ["b", "– (2 missing)"]])


def test_markdown_shows_a_name_as_it_is():
    page = MarkdownIt("commonmark").enable("table").render(markdown(TABLE, "Means."))
    assert f"<td>{escape(NAME)}</td>" in page
    assert page.count("<td") == 4
    assert page.endswith("<p>Means.</p>\n")


def test_latex_runs_nothing_of_a_name():
    assert latex(TABLE, "Means.").splitlines()[2:] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"system & si\_sdr \\",
        r"\midrule",
        r"{[}a{]}(b)\textbar{}\textless{}i\textgreater{}{*}c{*}\_d\_ \textasciigrave{}e\textasciigrave{}"
        r" \textbackslash{}input\{f\} \$g\$ \&lt; 5\% \#\textasciitilde{}\textasciicircum{} -{}-"
        r" & $-$1.500 $\pm$ 0.100 \\",
        r"b & -- (2 missing) \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
