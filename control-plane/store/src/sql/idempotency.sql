-- name: lock
select pg_advisory_xact_lock($1);

-- name: get
-- This is a separate statement from `lock`, so that it sees what the lock's previous holder
-- committed.
select request, object_id, created_at from malote.idempotency_keys where key = $1 and created_at > malote.clock_ms() - $2;

-- name: put
insert into malote.idempotency_keys (key, request, object_id) values ($1, $2, $3)
on conflict (key) do update set request = excluded.request, object_id = excluded.object_id, created_at = excluded.created_at;
