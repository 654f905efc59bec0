-- name: add
insert into malote.activity as a values (malote.clock_ms() / 60000 * 60000, $1, $2, $3, $4)
on conflict (start) do update
set events = a.events + $1, attempts = a.attempts + $2, failed_attempts = a.failed_attempts + $3, pending = $4;

-- name: list
select start, events, attempts, failed_attempts, pending
from malote.activity
where start > (select malote.clock_ms() - $1)
order by start;
