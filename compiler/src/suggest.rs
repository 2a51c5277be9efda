//! Finds the name that was probably meant.

/// The candidate that is fewest edits from `name`, if one is close enough for a name of that length.
pub fn nearest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    // Bounds on the work for one error, so that many errors among many names stay cheap.
    const LONGEST: usize = 64;
    const CANDIDATES: usize = 300;
    if name.len() > LONGEST {
        return None;
    }
    let (folded, tolerance) = (name.to_lowercase(), (name.len() / 3).min(3));
    let similar = candidates.into_iter().take(CANDIDATES).filter(|other| other.len().abs_diff(name.len()) <= tolerance);
    let scored = similar.map(|other| (strsim::osa_distance(&folded, &other.to_lowercase()), other));
    scored
        .filter(|&(edits, other)| edits <= tolerance && other != name)
        .min_by_key(|&(edits, _)| edits)
        .map(|best| best.1)
}

/// `a, b and c`, cut short if there are many.
pub fn listed(names: impl IntoIterator<Item = impl Into<String>>) -> String {
    const SHOWN: usize = 20;
    let mut names: Vec<String> = names.into_iter().take(SHOWN + 1).map(Into::into).collect();
    if let Some(extra) = names.get_mut(SHOWN) {
        *extra = "more".to_owned();
    }
    match names.pop() {
        None => "none".to_owned(),
        Some(only) if names.is_empty() => only,
        Some(last) => format!("{} and {last}", names.join(", ")),
    }
}
