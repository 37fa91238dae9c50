from typing import Annotated

import typer

from cli.agreement_output import RATES, interval_of, print_changes
from cli.commands.evaluators import app
from cli.commands.labels import note_text
from cli.connection import connect
from cli.evaluation_output import explanation_text, label_text
from cli.output import AsJson, print_fields, print_json, print_table, say
from cli.references import VersionArgument, version_path
from jurat.client import Json
from jurat.references import version_ref


@app.command()
def agreement(
    evaluator: VersionArgument,
    against: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="Compare with 1, or with other@1, on the same labels."),
    ] = None,
    random_only: Annotated[
        bool, typer.Option("--random-only", help="Use only labels from a review.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure a version against reviewers' labels, with 95% intervals. Positive means pass."""
    other = version_ref(against) if against and "@" in against else {"version": against}
    api, path = connect(), version_path(evaluator)
    has_choices = bool(api.get(path)["config"].get("choices")) and not against
    report = api.get(
        f"{path}/{'choice-agreement' if has_choices else 'agreement'}",
        against=other["version"],
        against_evaluator_id=other.get("evaluator_id"),
        random_only=random_only,
    )
    if as_json:
        print_json(report)
        return
    if report["figures"]["labels"]:
        (_print_choices if has_choices else _print_figures)(report)
        if report["chosen"].keys() - {"random"}:
            say("Labels that were not drawn at random describe their own subjects only. See --random-only.")
    else:
        say(f"No label for {report['metric_name']} counts for {report['evaluator']} yet.")
        say(f"Give some with `jurat review start {report['evaluator']}`.")
    if count := report.get("examples_left_out"):
        say(f"Left out as this version's worked examples: {count:,}.")
        say("If those were the hard cases, the labels that remain flatter this version.", "yellow")
    if count := report.get("drafted_from_left_out"):
        say(f"Left out because this version was drafted from them: {count:,}.")
    if count := report.get("foreign_labels"):
        say(f"Left out because this version does not have their choices: {count:,}.", "yellow")
    if count := report["unscored_labels"]:
        say(f"Left out because this version has not scored their subjects: {count:,}.", "yellow")
        say(f"Score them with `jurat labels score {report['evaluator']}`.")
    if report.get("comparison"):
        _print_comparison(report["evaluator"], **report["comparison"])
    if report["disagreements"]:
        _print_disagreements(report)


@app.command("corrected-rate")
def corrected_rate(
    evaluator: VersionArgument,
    since: Annotated[str | None, typer.Option(help="An ISO time, or a span such as 7d.")] = None,
    until: Annotated[str | None, typer.Option(help="An ISO time, or a span ago.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="name=value, of the run. Repeat it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the pass rate that reviewers would give, from every verdict and the random labels."""
    report = connect().get(f"{version_path(evaluator)}/corrected-rate", since=since, until=until, where=where)
    if as_json:
        print_json(report)
        return
    figures = report["figures"]
    drawn = f"{figures['labels']:,} drawn at random"
    print_fields(
        {
            "Corrected pass rate": interval_of(figures["corrected"]),
            "Evaluator alone": f"{interval_of(figures['judge'])}, on {figures['scored']:,} scored",
            "Labels alone": f"{interval_of(figures['labels_alone'])}, on {drawn}",
        }
    )
    for note in report["reuse"]["notes"]:
        say(note)
    if needed := figures["more_labels_needed"]:
        advice = f"give {needed} more with `jurat review start {report['evaluator']}`"
        if report["reuse"]["unscored"] >= needed:
            say(f"Score the labelled subjects first. Otherwise, {advice}.", "yellow")
        else:
            say(f"Too few random labels: {advice}. Hand-picked and imported ones do not count.", "yellow")
        return
    if count := report["passed_over"]:
        say(f"Draws passed over, which widen the interval: {count:,}.", "yellow")
    if count := report["scored_since_review"]:
        say(
            f"Scored since the last review: {count:,}. The rate assumes that the judge errs alike on them.",
            "yellow",
        )


@app.command()
def outcomes(
    evaluator: VersionArgument,
    outcome: Annotated[
        str, typer.Argument(help="What is good: score:thumbs, 'score:stars>=4' or result:settled.")
    ],
    since: Annotated[str | None, typer.Option(help="An ISO time, or a span such as 7d.")] = None,
    until: Annotated[str | None, typer.Option(help="An ISO time, or a span ago.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="name=value, of the run. Repeat it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Set a version's verdicts against an outside score, or a later check, on the same runs."""
    report = connect().get(
        f"{version_path(evaluator)}/outcomes", outcome=outcome, since=since, until=until, where=where
    )
    if as_json:
        print_json(report)
        return
    paired = f"{report['figures']['labels']:,} of its {report['verdicts']:,} verdicts have an outcome"
    say(f"{report['evaluator']} against {report['outcome']} ({paired})\n", "bold")
    if not report["figures"]["labels"]:
        return
    _print_confusion(report["figures"], "Outcome: good", "Outcome: bad")
    shares = {f"Good where it {did}": interval_of(report[f"good_when_{did}"]) for did in ("passed", "failed")}
    print_fields(shares)
    if report["note"]:
        say(report["note"])
    if wrong := report["disagreements"]:
        say("\nThe newest runs whose outcome went the other way", "bold")
        print_table(
            wrong, {"RUN": "run_id", "EVALUATOR": lambda row: "pass" if row["judge_passed"] else "fail"}
        )


def _print_heading(report: Json) -> None:
    chosen = ", ".join(
        f"{count:,} {how.replace('_', '-')}" for how, count in sorted(report["chosen"].items())
    )
    say(f"{report['evaluator']} against the labels for {report['metric_name']} ({chosen})\n", "bold")


def _print_figures(report: Json) -> None:
    _print_heading(report)
    _print_confusion(report["figures"], "Reviewer: pass", "Reviewer: fail")


def _print_confusion(figures: Json, good: str, bad: str) -> None:
    cells = figures["confusion"]
    rows = [
        {"": good, "pass": cells["true_positives"], "fail": cells["false_negatives"]},
        {"": bad, "pass": cells["false_positives"], "fail": cells["true_negatives"]},
    ]
    print_table(rows, {"": "", "Evaluator: pass": "pass", "Evaluator: fail": "fail"})
    say("")
    rates = {title: interval_of(figures[name]) for name, title in RATES.items()}
    print_fields({**rates, "Cohen's kappa": interval_of(figures["kappa"], percent=False)})


def _print_choices(report: Json) -> None:
    _print_heading(report)
    figures = report["figures"]
    print_table(
        figures["choices"],
        {
            "CHOICE": "name",
            "PRECISION": lambda row: interval_of(row["precision"]),
            "RECALL": lambda row: interval_of(row["figures"]["true_positive_rate"]),
            "KAPPA": lambda row: interval_of(row["figures"]["kappa"], percent=False),
        },
    )
    say("")
    print_fields({"Same choices": interval_of(figures["accuracy"]), "Cohen's kappa": figures["kappa"]})


def _print_comparison(own: str, against: str, figures: Json) -> None:
    first = figures["first"]
    say(f"\nLabels that count for both {against} and {own}: {first['labels']:,}", "bold")
    if not first["labels"]:
        say(f"`jurat labels score {against}` scores the labelled subjects with that version.")
        return
    print_changes(figures, against, own)
    better = {"first": against, "second": own}.get(figures["better"])
    finding = f"{better} agrees better." if better else "These labels do not show that either agrees better."
    say(f"{own} fixes {figures['fixed']:,} and breaks {figures['broken']:,}. {finding}")


def _print_disagreements(report: Json) -> None:
    figures, shown = report["figures"], report["disagreements"]
    total = round(figures["labels"] * (1 - figures["accuracy"]["estimate"]))
    say(f"\nDisagreements ({len(shown)} of {total:,})", "bold")
    print_table(
        shown,
        {
            "SUBJECT": lambda row: row["label"]["subject_ref"],
            "REVIEWER": lambda row: label_text(row["label"]),
            "EVALUATOR": lambda row: label_text(row["result"]),
            "NOTE": lambda row: note_text(row["label"]),
            "EXPLANATION": lambda row: explanation_text(row["result"]),
        },
    )
