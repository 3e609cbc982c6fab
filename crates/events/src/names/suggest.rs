//! The known name that a mistyped one was probably meant to be.

/// No event's name comes near it, and comparing takes time in proportion.
const LONGEST_COMPARED: usize = 200;

/// Nothing, if even the nearest has less than half in common with `name`.
pub fn nearest(name: &str, known: impl IntoIterator<Item = String>) -> Option<String> {
    if name.len() > LONGEST_COMPARED {
        return None;
    }
    let fold = |name: &str| name.to_ascii_lowercase().replace('_', "-").replace('.', ":");
    let name = fold(name);
    let distance = |known: &str| {
        let known = fold(known);
        let spellings = [&*known, known.trim_start_matches("papi-")];
        let distances = spellings.map(|known| strsim::osa_distance(&name, known));
        let distance = distances[0].min(distances[1]);
        (2 * distance <= name.len().max(spellings[1].len())).then_some(distance)
    };
    let near = known.into_iter().filter_map(|known| Some((distance(&known)?, known)));
    near.min_by_key(|(distance, _)| *distance).map(|(_, known)| known)
}
