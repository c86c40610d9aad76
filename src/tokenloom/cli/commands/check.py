from tokenloom.cli import options
from tokenloom.cli.results import write_json, write_styled
from tokenloom.cli.terminal import escape


def check(
    tokenizer: options.TokenizerChoice, inputs: options.Inputs, as_json: options.AsJson = False
) -> None:
    """Find the faults of a tokenizer that spoil a model. Errors exit with 1, and notes do not.

    The round trip is tried on each FILE, or else on a few samples. Standard input is read only
    for -.

    \b
    For example:
      tokenloom check openai-community/gpt2
    """
    from rich.console import Console
    from rich.text import Text

    from tokenloom.inspection import checking

    findings = checking.check(
        tokenizer.tokenizer,
        inputs.documents() if inputs.files else None,
        revision=tokenizer.revision,
        subfolder=tokenizer.subfolder,
        pattern=tokenizer.pattern,
    )
    errors = sum(finding.level == "error" for finding in findings)
    if as_json:
        write_json({"errors": errors, "findings": [finding._asdict() for finding in findings]})
    else:
        lines = []
        for level, name, message, fix in findings:
            label = (f"{level} [{name}]", "bold red" if level == "error" else "yellow")
            lines += [Text.assemble(label, f" {escape(message)}"), Text(f"  {escape(fix)}", "dim")]
        notes = len(findings) - errors
        total = f"{errors} error{'s' * (errors != 1)}, {notes} note{'s' * (notes != 1)}"
        write_styled(Console(), [*lines, Text(total)])
    if errors:
        raise SystemExit(1)
