-- name: admit
select malote.admit((select version from shard.format), $1, $2, $3, $4);

-- name: anchor
delete from shard.anchor where only_row;
