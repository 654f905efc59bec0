-- name: admit
-- A restore writes the row of `format` into a new table, so the row's identity is no longer $5. A
-- restore over existing tables first drops all their indexes, which the check for `format_pkey`
-- notices.
select malote.admit((
    select version from malote.format
    where version <> $1 or concat(tableoid, '-', xmin) = $5 and to_regclass('malote.format_pkey') is not null
), $1, $2, $3, $4);

-- name: admit_on_worker
select malote.admit((select version from shard.format), $1, $2, $3, $4);

-- name: anchor
delete from shard.anchor where only_row;
