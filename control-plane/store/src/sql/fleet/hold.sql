-- name: set
update shard.fleet set held = $1 where held <> $1 returning true;
