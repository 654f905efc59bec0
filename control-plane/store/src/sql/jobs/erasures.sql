-- name: by_id
-- An event with a generated id is found by the seq $5, which the id encodes. Its copies store the
-- id.
select seq from shard.events where tenant = $1 and id = $2 and seq > $3
union all
select seq from shard.events where tenant = $1 and seq = $5 and seq > $3 and id is null
order by 1 limit $4;

-- name: by_key
select seq from shard.events where tenant = $1 and ordering_key = $2 and seq > $3 order by seq limit $4;

-- name: by_subject
select seq from shard.events where tenant = $1 and subject = $2 and seq > $3 order by seq limit $4;

-- name: erase_events
-- The last column lets the caller count each event once. It is set for an original, and for copies
-- only if their original has left the database.
update shard.events e set data = null, subject = null
where e.tenant = $1 and e.seq = any($2) and e.data is not null and coalesce(e.origin, e.seq) <= $3
returning
    e.seq, e.webhook, coalesce(e.origin, e.seq),
    case when (select true from shard.events where tenant = $1 and seq = e.origin) is null
        then coalesce(e.origin, e.seq) end;

-- name: erase_shared_data
-- The data goes with the last of its copies, so that no copy is ever left that seems to have data
-- and has none.
delete from shard.shared_data d
where tenant = $1 and origin = any ($2)
    and not exists (select from shard.events where tenant = $1 and origin = d.origin and data is not null);

-- name: rewrite
update shard.log l set history = new.history
from unnest($2, $3, $4) as new (seq, webhook, history)
where l.tenant = $1 and l.webhook = new.webhook and l.seq = new.seq;
