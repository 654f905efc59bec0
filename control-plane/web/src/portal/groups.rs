//! The catalog's event types, grouped by prefix.

use std::collections::BTreeMap;

use malote_server::service::TypeSummary;

/// A group with more event types than this is divided by longer prefixes.
const PORTAL_GROUP_TYPES: usize = 100;

/// The event types whose names share a prefix.
pub struct Group<'a> {
    /// The pattern that matches the group, such as `deal.*`. `None` for the group of names without
    /// a prefix.
    pub family: Option<String>,
    pub types: Vec<&'a TypeSummary>,
}

/// Puts each type into one group. Those without a prefix come last.
pub fn by_prefix(catalog: &[TypeSummary]) -> Vec<Group<'_>> {
    let mut groups = vec![];
    divide("", catalog.iter().collect(), &mut groups);
    groups.sort_by_key(|group| (group.family.is_none(), group.family.clone()));
    groups
}

/// Adds the groups for the types under `prefix`. A prefix with too many types, such as a
/// `com.example.` that every name has, is divided by the next part of the names.
fn divide<'a>(prefix: &str, types: Vec<&'a TypeSummary>, groups: &mut Vec<Group<'a>>) {
    let is_top = prefix.is_empty();
    let is_crowded = types.len() > PORTAL_GROUP_TYPES;
    let mut longer = BTreeMap::<_, Vec<_>>::new();
    let mut rest = vec![];
    for it in types {
        // A prefix has at least one character before its separator.
        let mark = it
            .name
            .match_indices(['.', '/'])
            .find(|(at, _)| *at > prefix.len());
        match mark.filter(|_| is_top || is_crowded) {
            Some((at, _)) => longer.entry(&it.name[..=at]).or_default().push(it),
            None => rest.push(it),
        }
    }
    for (prefix, types) in longer {
        if is_top || types.len() > 1 {
            divide(prefix, types, groups)
        } else {
            rest.extend(types)
        }
    }
    if !rest.is_empty() {
        rest.sort_by_key(|it| &it.name);
        groups.push(Group {
            family: (!is_top).then(|| format!("{prefix}*")),
            types: rest,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_is_in_one_group_and_a_crowded_prefix_is_divided() {
        let crowd = (0..120).map(|n| format!("com.acme.{}.n{n}", ["deal", "lead"][n % 2]));
        let names = [
            ".dot",
            "com.acme.lone.one",
            "deal.stage.moved",
            "deal.won",
            "orders/paid",
            "ping",
        ];
        let summary = |name| TypeSummary {
            name,
            summary: String::new(),
            deprecated: false,
            has_example: false,
        };
        let catalog: Vec<_> = crowd.chain(names.map(String::from)).map(summary).collect();
        let size = |group: &Group| {
            format!(
                "{} {}",
                group.family.as_deref().unwrap_or("other"),
                group.types.len()
            )
        };
        assert_eq!(
            Vec::from_iter(by_prefix(&catalog).iter().map(size)),
            [
                "com.acme.* 1",
                "com.acme.deal.* 60",
                "com.acme.lead.* 60",
                "deal.* 2",
                "orders/* 1",
                "other 2"
            ]
        );
    }
}
