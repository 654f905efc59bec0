-- name: admit
select malote.admit((select version from shard.format), $1, $2, $3, $4);

-- name: pin
-- On Citus only a write keeps a shard from moving until the transaction's end. Without one, a turn could lock and read
-- on one node and write on another.
delete from shard.format where version < 0;

-- name: two_phase
delete from malote.two_phase;
