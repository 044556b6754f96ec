"""Lazy commands: pydantic and markdown-it are imported only by the calls that use them."""

from tooli import Tooli

app = Tooli(
    "toolbox",
    "Query Markdown, total invoices and find characters, from one program.",
    "1.0.0",
    triggers=["outline of a README", "invoice total", "Unicode character"],
    anti_triggers=["changing files"],
)
app.add_lazy("examples.docq:app", name="docs", help="Query Markdown documents.")
app.add_lazy("examples.invoice:app", name="invoice", help="Work out an invoice's totals.")
app.add_lazy("examples.glyphs:app", name="glyphs", help="Find Unicode characters.")

if __name__ == "__main__":
    app()
