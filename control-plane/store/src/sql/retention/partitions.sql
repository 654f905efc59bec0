-- name: moment
select malote.clock_ms(), retention_ms from shard.fleet where only_row;

-- name: list
select first_seq, end_seq, kept_from from shard.partitions order by first_seq;

-- name: lock
lock table shard.partitions in exclusive mode;

-- name: add
insert into shard.partitions (first_seq, end_seq, kept_from) values ($1, $2, $1);

-- name: remove
delete from shard.partitions where first_seq = $1;

-- name: is_unused
select coalesce((select max(last_seq) from shard.tenant_states) < $3, true)
    or not exists (select from shard.events where seq >= $1 and seq < $2);

-- name: seqs_ahead
-- Among the tenants' last seqs from $1 on, finds the lowest and the highest in each period of $2
-- milliseconds.
select min(last_seq), max(last_seq) from shard.tenant_states where last_seq >= $1 group by (last_seq >> 20) / $2;

-- name: act_as_owner
select set_config('role', pg_get_userbyid(relowner), true) from pg_class where oid = 'malote.log'::regclass;
