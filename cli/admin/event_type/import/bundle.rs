//! Makes a schema of an OpenAPI document stand alone, by copying all that it refers to into its `$defs`.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::files::{self, Files, SchemaLocation};
use super::node::Node;

/// The keywords that hold a subschema or a list of them. Under any other, a `$ref` is only data.
const WITH_SUBSCHEMAS: &str = "allOf anyOf oneOf not if then else items prefixItems additionalItems contains \
    additionalProperties propertyNames unevaluatedItems unevaluatedProperties contentSchema";
/// Those that hold subschemas by name.
const WITH_NAMED_SUBSCHEMAS: &str =
    "properties patternProperties dependentSchemas dependencies $defs definitions";
/// What a name can't have as it is in a reference.
const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'$')
    .remove(b'~')
    .remove(b'_')
    .remove(b'-')
    .remove(b'.');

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
    // Malote's own document says where its components came from.
    for (pointer, name) in root
        .node()
        .get("x-malote-parts")
        .into_iter()
        .flat_map(Node::members)
    {
        let Node::Text(name) = name else { continue };
        let part = files.resolve(&root, &format!("#/components/schemas/{name}"))?;
        bundle.parts.extend(
            files::steps(pointer)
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
    /// All that goes into the schema, its root first, with the steps that lead to it there.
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
            let is_in = |keywords: &str| keywords.split(' ').any(|it| it == keyword);
            let value = match (keyword.as_str(), value) {
                // It would change what the references inside it mean.
                ("$id", _) => continue,
                ("$ref", Node::Text(reference)) => self.redirect(part, reference)?,
                ("discriminator", _) => self.discriminator(part, value),
                (_, Node::Object(named)) if is_in(WITH_NAMED_SUBSCHEMAS) => {
                    let copies = named
                        .iter()
                        .map(|(name, schema)| Ok((name.clone(), self.copy(part, schema)?)));
                    Node::Object(copies.collect::<Result<_, String>>()?)
                }
                _ if is_in(WITH_SUBSCHEMAS) => self.copy(part, value)?,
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

    /// A discriminator's mapping has references too. It is only a hint, so one that leads nowhere stays as it is.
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

    /// What a reference in `part` becomes.
    fn redirect(&mut self, part: &SchemaLocation, reference: &str) -> Result<Node, String> {
        let fragment = reference.strip_prefix('#');
        if fragment.is_some_and(|anchor| !anchor.is_empty() && !anchor.starts_with('/')) {
            return Ok(Node::Text(reference.into()));
        }
        // A schema that was pasted into the document means itself by `#`, and its own `$defs`.
        let own = fragment
            .filter(|_| !part.steps.is_empty())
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
        let step = |name: &String| {
            format!(
                "/{}",
                utf8_percent_encode(&name.replace('~', "~0").replace('/', "~1"), UNSAFE)
            )
        };
        Ok(Node::Text(format!(
            "#{}",
            home.iter().map(step).collect::<String>()
        )))
    }

    /// Finds a part a free name in `$defs`.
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

/// Says in JSON Schema what OpenAPI 3.0 says its own way: that a value may be null, or that a bound is exclusive.
fn from_3_0(mut keywords: IndexMap<String, Node>) -> Node {
    let is_true = |value: Option<Node>| value == Some(Node::Literal("true".into()));
    for (flag, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        let is_flag = matches!(keywords.get(flag), Some(Node::Literal(word)) if word == "true" || word == "false");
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
