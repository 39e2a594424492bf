use super::{called_methods, statement_kinds, verbs};

#[test]
fn sql_is_read_by_statement() {
    for (sql, expected) in [
        ("SELECT 1; Drop/**/Table a", "drop-table"),
        ("-- drop table a\nselect 'x; drop table a', $q$; drop table a$q$", ""),
        ("/* a; drop table a */ select \"a;drop table a\"", ""),
        ("select 'it''s; drop table a'", ""),
        ("# note\nDROP DATABASE a", "drop-database"),
        ("/*!40000 DROP DATABASE a */", "drop-database"),
        ("\\c app\ntruncate a", "truncate"),
        (".mode csv\ndelete from a", "delete-all"),
        ("use a\nGO\ndrop table a", "drop-table"),
        ("delete from a where id = 1", ""),
        ("delete from a where id = 1 or (1=1)", "delete-all"),
        ("delete from a where 1=1 and id = 2", ""),
        ("update a set b = (select c from d where e)", "update-all"),
        ("with gone as (delete from a returning *) select * from gone", "delete-all"),
        ("with b as (select 1 where c) delete from a", "delete-all"),
        ("with b as (select 1) select * from a for update nowait", ""),
        ("insert into a values (1) on conflict (b) do update set c = 1", ""),
        ("explain delete from a", ""),
        ("explain (analyze, buffers) delete from a", "delete-all"),
        ("begin; delete from a; rollback", ""),
        ("begin; delete from a; commit; rollback", "delete-all"),
        ("do $$ begin execute 'drop schema a'; end $$", "drop-schema"),
        ("create function f() returns void as $$ begin; delete from a; end $$", ""),
        ("create trigger t after insert on a begin delete from b; delete from c; end; truncate d", "truncate"),
        ("create temp table a (b int); drop table a", ""),
        ("alter table a drop constraint b, alter c drop not null", ""),
        ("alter table a drop b", "drop-column"),
    ] {
        let mut kinds = statement_kinds(sql);
        kinds.dedup();
        assert_eq!(kinds.join(" "), expected, "{sql}");
    }
}

#[test]
fn deep_nesting_ends() {
    assert!(statement_kinds(&"with a as (".repeat(10_000)).is_empty());
}

#[test]
fn methods_and_verbs() {
    assert_eq!(called_methods("db.a.find({b: '.drop()'}) // .drop()"), ["find"]);
    assert_eq!(called_methods("db['a'].deleteMany( { } )"), ["deleteMany", "deleteMany-all"]);
    assert_eq!(verbs("SELECT 2\n\n FlushDB"), ["select", "flushdb"]);
}
