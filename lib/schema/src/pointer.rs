//! JSON pointers (RFC 6901), such as `/$defs/line/properties`.
//!
//! A pointer is a series of steps, each a member's name or an item's index. In a step, `~` is
//! written `~0` and `/` is written `~1`.

/// The pointer to the member `name` of the object that `pointer` points to.
pub fn child(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", escape(name))
}

/// The pointer that takes these steps from the root.
pub fn from_steps(steps: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut pointer = String::new();
    for step in steps {
        pointer.push('/');
        pointer.push_str(&escape(step.as_ref()));
    }
    pointer
}

/// The steps of `pointer`, or `None` if it is not a pointer.
pub fn steps(pointer: &str) -> Option<Vec<String>> {
    let mut steps = pointer.split('/').map(unescape);
    steps.next()?.is_empty().then(|| steps.collect())
}

fn escape(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_being_a_step() {
        let names = ["a/b", "~1", "", "a b"];
        let pointer = from_steps(names);
        assert_eq!(pointer, "/a~1b/~01//a b");
        assert_eq!(steps(&pointer).unwrap(), names);
        assert_eq!(child("/$defs", "a/b"), "/$defs/a~1b");
    }

    #[test]
    fn a_pointer_is_empty_or_starts_with_a_slash() {
        assert_eq!(steps(""), Some(vec![]));
        assert_eq!(steps("person"), None);
    }
}
