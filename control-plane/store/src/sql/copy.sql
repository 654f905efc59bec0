-- name: identity
select version, concat(tableoid, '-', xmin) from malote.format;

-- name: missing_parts
-- Lists what is missing among the indexes and foreign keys $1 of the shared tables, and $2 of each
-- shard's tables. A partitioned table's index is valid once all its partitions have theirs.
select schema || '.' || name
from (
    select 'malote', unnest($1)
    union all
    select case when no = 1 then 'malote' else 'malote_' || no end, unnest($2) from malote.shards
) wanted (schema, name)
where not exists (select from pg_index where indexrelid = to_regclass(schema || '.' || name) and indisvalid)
    and not exists (
        select from pg_constraint where conname = name::name and connamespace = to_regnamespace(schema) and contype = 'f'
    );

-- name: installation
select id from malote.installation;
