//! Makes a schema of an OpenAPI document stand alone, by copying all that it refers to into its
//! `$defs`.

use indexmap::IndexMap;
use malote_schema::keywords::{Holds, holds};
use malote_schema::{Fragment, Reference, encode_fragment, pointer};

use super::files::{Files, SchemaLocation};
use super::node::Node;

/// The schema at `root`, with no reference to anything outside it.
pub fn schema(files: &Files, root: SchemaLocation) -> Result<Node, String> {
    let is_3_0 = files
        .document
        .node()
        .text("openapi")
        .is_some_and(|version| version.starts_with("3.0"));
    let mut bundle = Bundle {
        files,
        is_3_0,
        parts: vec![(root.clone(), vec![])],
    };
    // In a document that Malote exported, `x-malote-parts` says which definition each component
    // was, so that it can be put back there.
    for (at, name) in root
        .node()
        .get("x-malote-parts")
        .into_iter()
        .flat_map(Node::members)
    {
        let Node::Text(name) = name else { continue };
        let part = files.resolve(&root, &format!("#/components/schemas/{name}"))?;
        bundle.parts.extend(
            pointer::steps(at)
                .filter(|home| home.len() == 2)
                .map(|home| (part, home)),
        );
    }

    let mut schema = bundle.copy(&root, root.node())?;
    let Node::Object(keywords) = &mut schema else {
        return Ok(schema);
    };
    keywords.shift_remove("x-malote-parts");
    if let Some(id) = keywords.shift_remove("x-malote-id") {
        keywords.shift_insert(0, "$id".into(), id);
    }
    // Copying a part can add more.
    let mut copied = 1;
    while let Some((part, home)) = bundle.parts.get(copied).cloned() {
        let copy = bundle.copy(&part, part.node())?;
        if let Node::Object(group) = keywords
            .entry(home[0].clone())
            .or_insert(Node::Object(IndexMap::new()))
        {
            group.insert(home[1].clone(), copy);
        }
        copied += 1;
    }
    Ok(schema)
}

struct Bundle<'a> {
    files: &'a Files,
    /// Whether the schemas are in OpenAPI 3.0's dialect.
    is_3_0: bool,
    /// The parts that go into the bundled schema, the root first. Each has its home: the steps that
    /// lead to its copy in that schema.
    parts: Vec<(SchemaLocation, Vec<String>)>,
}

impl Bundle<'_> {
    /// Copies a subschema of `part`, or a list of them, with its references redirected.
    fn copy(&mut self, part: &SchemaLocation, schema: &Node) -> Result<Node, String> {
        if let Node::List(schemas) = schema {
            return schemas
                .iter()
                .map(|schema| self.copy(part, schema))
                .collect::<Result<_, _>>()
                .map(Node::List);
        }
        let Node::Object(keywords) = schema else {
            return Ok(schema.clone());
        };
        let mut copy = IndexMap::new();
        for (keyword, value) in keywords {
            let value = match (keyword.as_str(), holds(keyword), value) {
                // An `$id` would change what the references inside its schema mean.
                ("$id", ..) => continue,
                // JSON Schema allows `$recursiveRef` no other value than `#`.
                ("$recursiveRef", ..) => value.clone(),
                ("discriminator", ..) => self.discriminator(part, value),
                (_, Holds::Reference, Node::Text(reference)) => self.redirect(part, reference)?,
                (_, Holds::NamedSubschemas, Node::Object(named)) => {
                    let copies = named
                        .iter()
                        .map(|(name, schema)| Ok((name.clone(), self.copy(part, schema)?)));
                    Node::Object(copies.collect::<Result<_, String>>()?)
                }
                (_, Holds::Subschemas, _) => self.copy(part, value)?,
                _ => value.clone(),
            };
            copy.insert(keyword.clone(), value);
        }
        Ok(if self.is_3_0 {
            from_3_0(copy)
        } else {
            Node::Object(copy)
        })
    }

    /// Copies an OpenAPI discriminator, with the references in its mapping redirected. The mapping
    /// is only a hint, so a reference that leads nowhere is left as it is.
    fn discriminator(&mut self, part: &SchemaLocation, discriminator: &Node) -> Node {
        let mut copy = discriminator.clone();
        if let Node::Object(members) = &mut copy
            && let Some(Node::Object(mapping)) = members.get_mut("mapping")
        {
            for target in mapping.values_mut() {
                if let Node::Text(reference) = target
                    && let Ok(redirected) = self.redirect(part, reference)
                {
                    *target = redirected;
                }
            }
        }
        copy
    }

    /// Rewrites a reference in `part` to point at its target's copy, and adds the target to the
    /// bundle if it is new.
    fn redirect(&mut self, part: &SchemaLocation, reference: &str) -> Result<Node, String> {
        let decoded = Reference::decode(reference);
        // An anchor is copied with its subschema, so a reference to it stays valid.
        if decoded.document.is_empty() && matches!(decoded.fragment, Fragment::Anchor(_)) {
            return Ok(Node::Text(reference.into()));
        }
        // A schema that was pasted into the document still means itself by `#`, and its own
        // definitions by `#/$defs`. Without an `$id`, other pointers are tried on the file first.
        let own = decoded
            .local_pointer()
            .filter(|_| reference.starts_with('#') && !part.steps.is_empty())
            .and_then(|pointer| part.at(pointer));
        let target = match own {
            Some(own) if reference == "#" || part.node().get("$id").is_some() => own,
            own => self
                .files
                .resolve(part, reference)
                .or_else(|problem| own.ok_or(problem))?,
        };
        let known = self
            .parts
            .iter()
            .find_map(|(part, home)| Some([home, target.within(part)?].concat()));
        let home = known.unwrap_or_else(|| self.add(target));
        let fragment = encode_fragment(&pointer::from_steps(home));
        Ok(Node::Text(format!("#{fragment}")))
    }

    /// Adds a part to the bundle under an unused name in `$defs`, and returns its home.
    fn add(&mut self, part: SchemaLocation) -> Vec<String> {
        let own = self.parts[0].0.node().get("$defs");
        let is_taken = |name: &String| {
            own.is_some_and(|own| own.get(name).is_some())
                || self.parts.iter().any(|(_, home)| home.last() == Some(name))
        };
        let mut name = part.name();
        while is_taken(&name) {
            name.push('_');
        }
        let home = vec!["$defs".into(), name];
        self.parts.push((part, home.clone()));
        home
    }
}

/// Translates OpenAPI 3.0's `nullable` and its boolean exclusive bounds into JSON Schema.
fn from_3_0(mut keywords: IndexMap<String, Node>) -> Node {
    let is_true = |value: Option<Node>| value == Some(Node::Literal("true".into()));
    for (flag, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        let is_flag = matches!(
            keywords.get(flag),
            Some(Node::Literal(word)) if word == "true" || word == "false"
        );
        if is_flag
            && is_true(keywords.shift_remove(flag))
            && let Some(bound) = keywords.shift_remove(bound)
        {
            keywords.insert(flag.into(), bound);
        }
    }
    if !is_true(keywords.shift_remove("nullable")) {
        return Node::Object(keywords);
    }
    let null = Node::Text("null".into());
    match keywords.get("type") {
        Some(kind @ Node::Text(_)) if !keywords.contains_key("enum") => {
            keywords.insert("type".into(), Node::List(vec![kind.clone(), null]));
            Node::Object(keywords)
        }
        _ => {
            let either = vec![
                Node::Object(keywords),
                Node::Object([("type".into(), null)].into()),
            ];
            Node::Object([("anyOf".into(), Node::List(either))].into())
        }
    }
}
