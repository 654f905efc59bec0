-- name: list
select first_seq, end_seq, kept_from from malote.partitions order by first_seq;

-- name: now
select malote.clock_ms();

-- name: lock
lock table malote.partitions in exclusive mode;

-- name: add
insert into malote.partitions (first_seq, end_seq, kept_from) values ($1, $2, $1);

-- name: remove
delete from malote.partitions where first_seq = $1;

-- name: is_unused
select not exists (select from malote.events where seq >= $1 and seq < $2);
