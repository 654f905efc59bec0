-- name: list
select n.seq, n.notice, n.read_at, w.id, w.name, w.url
from malote.notifications n
join malote.webhooks w on w.tenant = n.tenant and w.no = n.webhook
where n.tenant = $1 and (not $2 or n.read_at is null) and n.seq < $3
order by n.seq desc
limit $4;

-- name: mark_read
update malote.notifications set read_at = malote.clock_ms() where tenant = $1 and seq = $2 and read_at is null;
