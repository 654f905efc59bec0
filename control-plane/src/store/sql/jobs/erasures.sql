-- name: webhooks
select no from shard.webhooks where tenant = $1;

-- name: by_id
-- An event with a generated id is found by the seq that the id spells; its copies store the id.
select seq from shard.events where tenant = $1 and id = $2 and seq > $3
union all
select seq from shard.events where tenant = $1 and seq = $5 and seq > $3 and id is null
order by 1 limit $4;

-- name: by_key
select seq from shard.events where tenant = $1 and ordering_key = $2 and seq > $3 order by seq limit $4;

-- name: by_subject
select seq from shard.events where tenant = $1 and subject = $2 and seq > $3 order by seq limit $4;

-- name: erase_events
-- An event counts once: by its original, or by its copies when the original has left the database.
update shard.events e set data = null, subject = null
where e.tenant = $1 and e.seq = any($2) and e.data is not null and coalesce(e.origin, e.seq) <= $3
returning
    e.seq,
    case when (select true from shard.events where tenant = $1 and seq = e.origin) is null
        then coalesce(e.origin, e.seq) end;

-- name: pending
select e.seq, w.no from unnest($2) as w (no), unnest($3) as e (seq)
where (select true from shard.queue q where q.tenant = $1 and q.webhook = w.no and q.seq = e.seq);

-- name: troubled
select e.seq, w.no, l.bytes from unnest($2) as w (no), unnest($3) as e (seq), lateral (
    select octet_length(history) as bytes from shard.log
    where tenant = $1 and webhook = w.no and seq = e.seq and troubled limit 1
) l;

-- name: histories
select (select history from shard.log where tenant = $1 and webhook = wanted.webhook and seq = wanted.seq)
from unnest($2, $3) with ordinality as wanted (seq, webhook, place)
order by place;

-- name: rewrite
update shard.log l set history = new.history
from unnest($2, $3, $4) as new (seq, webhook, history)
where l.tenant = $1 and l.webhook = new.webhook and l.seq = new.seq;
