-- name: now
-- On Citus a statement runs on the node of the table that it reads.
select malote.clock_ms() from shard.fleet where only_row;
