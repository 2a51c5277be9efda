//! What `verify` found, for a person.

use llmol::proving::{DefReport, Level, OpenObligation, Power, Status, Trust, Verification};

use crate::console::{table, table_or};

pub fn summary(verification: &Verification) -> String {
    let Verification { proofs, solver, trust_report, open_obligations, weak, cdp, spec_coverage, .. } = verification;
    let levels = table(["def\tlevel\tproved\t".to_owned()].into_iter().chain(proofs.defs.iter().map(def_row)));
    let sections = [
        trust_report.as_ref().map(|report| section("Taken on trust", report.defs.iter().flat_map(trust_rows))),
        open_obligations.as_ref().map(|open| section("Open obligations", open.iter().map(open_row))),
        weak.as_ref().map(|weak| {
            section("Met by a trivial body", weak.iter().map(|(name, weakness)| format!("{name}\t{}", weakness.body)))
        }),
        cdp.as_ref().map(|cdp| section("Wrong bodies ruled out", cdp.iter().map(power_row))),
        spec_coverage.as_ref().map(|coverage| {
            let gaps = coverage.gaps.iter().map(|gap| format!("{}\t{}", gap.def, joined(&gap.missing)));
            section("Left out of contracts", gaps)
        }),
    ];
    let counts = Level::ALL.map(|level| (proofs.defs.iter().filter(|def| def.level == level).count(), level));
    let counts = Vec::from_iter(counts.iter().filter(|it| it.0 > 0).map(|(count, level)| format!("{count} {level}")));
    let counts = if counts.is_empty() { "no defs".to_owned() } else { joined(&counts) };
    format!("{levels}{}\n{counts} (Z3 {solver})", String::from_iter(sections.into_iter().flatten()))
}

fn section(title: &str, rows: impl Iterator<Item = String>) -> String {
    format!("\n{title}:\n{}", table_or("  none\n", rows.map(|row| format!("  {row}"))))
}

fn joined<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(parts.into_iter().map(String::as_str)).join(", ")
}

fn def_row(DefReport { name, level, total, rests_on, obligations, reason }: &DefReport) -> String {
    let open = obligations.iter().filter(|it| it.status != Status::Proved);
    let proved = obligations.len() - open.clone().count();
    let worst = open.max_by_key(|it| it.status == Status::Refuted).map(|worst| match &worst.counterexample {
        Some(args) => format!("{args} breaks {worst}"),
        None => format!("open: {worst}, line {}", worst.line),
    });
    let rests_on = (!rests_on.is_empty()).then(|| format!("rests on {}", joined(rests_on)));
    let (total, note) = (if *total { ", total" } else { "" }, worst.or(reason.clone()).or(rests_on));
    format!("{name}\t{level}{total}\t{proved}/{}\t{}", obligations.len(), note.unwrap_or_default())
}

fn trust_rows((name, trust): (&String, &Trust)) -> Vec<String> {
    let facts = [
        ("@pre", joined(&trust.assumes)),
        ("effects", joined(&trust.effects)),
        ("sources", joined(&trust.sources)),
        ("@weak_ok", joined(&trust.weak_ok)),
    ];
    facts.iter().filter(|(_, fact)| !fact.is_empty()).map(|(what, fact)| format!("{name}\t{what}\t{fact}")).collect()
}

fn open_row(OpenObligation { def, obligation, closed_by }: &OpenObligation) -> String {
    let additions = Vec::from_iter(closed_by.iter().map(|it| format!("add to {} the @post {}", it.def, it.post)));
    format!("{def}\tline {}\t{obligation}\t{}", obligation.line, joined(&additions))
}

fn power_row((name, power): (&String, &Power)) -> String {
    let survivor = power.survivors.first().map(|it| format!("lets through {}, line {}", it.change, it.line));
    format!("{name}\t{}/{}\t{}", power.ruled_out, power.wrong_bodies, survivor.unwrap_or_default())
}
