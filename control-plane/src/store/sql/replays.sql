-- name: state
select s.state from malote.webhooks w
left join malote.webhook_states s on s.tenant = w.tenant and s.webhook = w.no
where w.tenant = $1 and w.no = $2 and w.deleted_at is null;

-- name: troubles
select min(seq), max(seq) from malote.log where tenant = $1 and webhook = $2 and troubled and seq > $3 and seq < $4;

-- name: candidates
-- An event's latest delivery can have failed only if its first was troubled, or if it was sent again.
with candidate as (
    (select seq from malote.log
     where tenant = $1 and webhook = $2 and troubled and seq > $3 and seq < $4 order by seq limit $5)
    union
    (select distinct origin from malote.events where tenant = $1 and origin > $3 and origin < $4 order by 1 limit $5)
    order by 1 limit $5
)
select
    c.seq,
    (select octet_length(data) from malote.events where tenant = $1 and seq = c.seq and origin is null),
    first.history,
    coalesce(again.seq, c.seq),
    case when again.seq is null then first.status else again.status end
from candidate c
left join lateral (
    select status, history from malote.log where tenant = $1 and webhook = $2 and seq = c.seq limit 1
) first on true
left join lateral (
    select e.seq, finished.status
    from malote.events e
    left join lateral (
        select status from malote.log where tenant = $1 and webhook = $2 and seq = e.seq limit 1
    ) finished on true
    where e.tenant = $1 and e.origin = c.seq and e.seq > c.seq
        and (finished.status is not null
            or (select true from malote.queue where tenant = $1 and webhook = $2 and seq = e.seq))
    order by e.seq desc limit 1
) again on true
order by c.seq;

-- name: tally
update malote.jobs j set arrived = j.arrived + ended.arrived, failed = j.failed + ended.failed
from (
    select tenant, id, count(*) filter (where arrived) as arrived, count(*) filter (where not arrived) as failed
    from unnest($1, $2, $3) copy (tenant, id, arrived)
    group by tenant, id
) ended
where j.tenant = ended.tenant and j.id = ended.id;
