//! What writers of Python and JavaScript reach for, and how LLMOL spells it.

use llmol_vm::methods::Builtin;

use crate::syntax::grammar::Key;
use crate::syntax::leading_name;

/// The fix for an op that is not one of the statements.
pub fn op(name: &str) -> Option<String> {
    let fix = match name {
        "print" | "echo" | "output" => r#"Write {"op":"call","target":"core.print","args":{"value":…}}."#,
        "break" | "continue" => return Some(format!(r#"Write {{"op":"call","target":"flow.{name}"}}."#)),
        "set" | "assign" | "var" | "const" | "update" => {
            r#"Write {"op":"let","name":…,"value":…}: it also assigns a name that was first bound with "mut":true."#
        }
        "push" | "append" => r#"Write {"op":"let","name":"xs","value":"${push(xs, x)}"}."#,
        "elif" | "elseif" | "else_if" | "else" => r#"Put it in the `if` before it: "else":[{"op":"if",…}]."#,
        "catch" | "except" | "finally" => r#"Write {"op":"try","body":[…],"catch":"e","handler":[…]}."#,
        "throw" | "error" | "fail" => r#"Write {"op":"raise","kind":"SomeKind","message":…}."#,
        "function" | "func" | "fn" | "define" => r#"Write "op":"def"."#,
        "foreach" | "for_each" | "each" => r#"Write {"op":"for","var":"x","in":"$xs","body":[…]}."#,
        "loop" | "repeat" | "do" => r#"Write {"op":"while","cond":true,"body":[…]}."#,
        "switch" | "case" => r#"Write {"op":"match","on":"$x","cases":{"a":[…],"_":[…]}}."#,
        "import" | "require" | "include" => r#"Write {"op":"use","provider":…} or {"op":"use","module":…,"as":…}."#,
        "pass" | "noop" | "comment" => "Remove it: a body may be [], and a comment starts with //.",
        _ => {
            let target = built_in(name)?.name();
            return Some(format!(r#"It is a method: write {{"op":"call","target":"{target}","args":{{…}}}}."#));
        }
    };
    Some(fix.to_owned())
}

/// The built-in method with this name in any namespace.
pub fn built_in(name: &str) -> Option<Builtin> {
    Builtin::named(name).or_else(|| Builtin::all().find(|method| method.name().split('.').nth(1) == Some(name)))
}

/// The fields that an unknown field may stand for.
pub fn field(name: &str) -> &'static [Key] {
    match name {
        "mutable" => &[Key::Mut],
        "condition" | "test" | "when" | "if" => &[Key::Cond],
        "body" | "do" | "block" | "steps" => &[Key::Then, Key::Body, Key::Branches],
        "then" => &[Key::Body],
        "otherwise" => &[Key::Else],
        "method" | "function" | "fn" => &[Key::Target],
        "name" | "var" | "variable" | "item" => &[Key::Name, Key::Var, Key::Target, Key::Provider],
        "as" | "into" | "alias" => &[Key::Bind, Key::Var, Key::Catch, Key::As],
        "result" | "out" => &[Key::Bind, Key::Var, Key::Catch, Key::As, Key::Value],
        "expect" | "expected" | "output" => &[Key::Value],
        "input" | "inputs" => &[Key::Args],
        "throws" | "raises" => &[Key::Throws, Key::Error],
        "args" | "arguments" | "params" | "parameters" => &[Key::Args, Key::Params],
        "items" | "of" | "over" | "iter" | "iterable" => &[Key::In],
        "value" | "expr" | "subject" => &[Key::Value, Key::On, Key::Cond, Key::Expr],
        "except" | "on_error" => &[Key::Handler],
        "timeout" => &[Key::TimeoutMs],
        "msg" => &[Key::Message],
        "type" | "returns" | "@returns" => &[Key::Type, Key::Kind],
        "path" | "file" => &[Key::Module],
        "description" | "doc" => &[Key::Hint, Key::Intent],
        "@requires" => &[Key::Pre],
        "@ensures" => &[Key::Post],
        "times" | "count" | "max" | "max_attempts" => &[Key::Attempts],
        "backoff" | "delay" | "delay_ms" => &[Key::BackoffMs],
        _ => &[],
    }
}

/// The fix for a field that has no counterpart in the statement.
pub fn stray_field(statement: &str, name: &str) -> Option<&'static str> {
    Some(match (statement, name) {
        ("if", "elif" | "elseif" | "else_if") => r#"Nest it: "else":[{"op":"if","cond":…,"then":[…]}]."#,
        ("match", "default" | "else") => r#"Make it the case "_" of `cases`."#,
        ("try", "finally") => "Put those statements after the `try`.",
        ("for", "from" | "to" | "start" | "end" | "step") => r#"Write "in":"range(start, end, step)"."#,
        (_, "comment" | "note") => "Write a comment after //, outside any string.",
        _ => return None,
    })
}

/// The fix for an expression that cannot go on with `rest` after `before`.
pub fn in_expression(before: &str, rest: &str) -> Option<&'static str> {
    let before = before.trim_end();
    let last_word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    Some(match (last_word, leading_name(rest)) {
        (_, "and") => "Write `&&`.",
        (_, "or") => "Write `||`.",
        (_, "in" | "not") => "Write `contains(xs, x)` for an item or `has(object, key)` for a key, and `!` to negate.",
        (_, "is") => "Write `==` or `!=`, as in `x == null`.",
        (_, "if" | "else") => "Write `condition ? a : b`.",
        (_, "for") => "Write `map(filter(xs, x => condition), x => value)`.",
        ("not", _) => "Write `!x`.",
        ("lambda", _) => "Write an arrow: `x => x + 1`.",
        ("typeof", _) => "Write `type(x)`.",
        ("await" | "new", _) => "Leave that word out. Effects happen on `call` lines.",
        _ => match (before.as_bytes(), rest.as_bytes()) {
            ([.., b'=' | b'!', b'='], [b'=', ..]) => "Write `==` or `!=`; they never coerce.",
            ([.., b'*'], [b'*', ..]) => "Write `pow(a, b)`.",
            ([.., b'<'], [b'<', ..]) | ([.., b'>'], [b'>', ..]) => "Write `shl(a, b)` or `shr(a, b)`.",
            ([.., b'+'], [b'+', ..]) | ([.., b'+' | b'-' | b'*' | b'/'], [b'=', ..]) => {
                r#"An expression assigns nothing: write {"op":"let","name":"i","value":"$i + 1"}."#
            }
            ([.., b'.'], [b'0'..=b'9' | b'$', ..]) => "Write an index or a computed key in brackets: `x[0]`, `x[key]`.",
            (_, [b'=', b'>', ..]) => "An arrow can only be the `fn` of a method, as in `map(xs, ([k, v], i) => v)`.",
            (_, [b'=', ..]) => "Write `==` to compare. Arguments go by position, and only `let` assigns.",
            (_, [b'&' | b'|' | b'^', ..]) => {
                "Write `&&` or `||`, or `bit_and`, `bit_or`, `bit_xor` or `pow` of `(a, b)`."
            }
            (_, [b':', ..]) if before.rfind('[') > before.rfind(']') => "Write `slice(x, start, end)`.",
            (_, [b'.', b'.', b'.', ..]) => "Write `a + b` to join arrays, or `merge(a, b)` for objects.",
            (_, [b'.', b'0'..=b'9', ..]) => "Write a digit before the point, as in 0.5.",
            (_, [b'$', b'{', ..]) => "This is an expression already: drop the `${` and its `}`, as in `$a > $b`.",
            (_, [b'`', ..]) | ([.., b'f'], [b'\'' | b'"', ..]) => "Join texts with `+`, as in `'n is ' + str(n)`.",
            _ => return None,
        },
    })
}

/// The spelling of a keyword of another language.
pub fn keyword(name: &str) -> Option<&'static str> {
    match name {
        "True" => Some("true"),
        "False" => Some("false"),
        "None" | "undefined" | "nil" | "Null" | "NULL" => Some("null"),
        _ => None,
    }
}

/// How to write a function or method of another language, where `x` is its subject.
pub fn method(name: &str, x: &str) -> Option<String> {
    let (renamed, others) = match name {
        "length" | "size" => ("len", ""),
        "append" => ("push", ", item"),
        "extend" => ("concat", ", more"),
        "pop" => ("slice", ", 0, -1"),
        "substring" | "substr" => ("slice", ", start, end"),
        "includes" => ("contains", ", item"),
        "indexOf" | "index" => ("index_of", ", item"),
        "toUpperCase" => ("upper", ""),
        "toLowerCase" => ("lower", ""),
        "strip" => ("trim", ""),
        "replaceAll" => ("replace", ", old, new"),
        "toString" | "String" | "to_string" => ("str", ""),
        "parseInt" | "trunc" => ("int", ""),
        "parseFloat" | "Number" => ("float", ""),
        "toFixed" => ("fixed", ", digits"),
        "sorted" => ("sort", ""),
        "reversed" => ("reverse", ""),
        "items" => ("entries", ""),
        "dict" => ("from_entries", ""),
        "list" => ("chars", ""),
        "some" => ("any", ", item => …"),
        "every" => ("all", ", item => …"),
        "enumerate" => ("map", ", (item, index) => [index, item]"),
        "flat" => ("flatten", ""),
        "loads" | "parse" => ("json_parse", ""),
        "dumps" | "stringify" => ("json_stringify", ""),
        "isinstance" | "typeof" | "isArray" => ("type", ""),
        "hasOwnProperty" => ("has", ", key"),
        "not" => ("!", ""),
        "bool" | "Boolean" => ("!!", ""),
        _ => return None,
    };
    Some(format!("{renamed}({x}{others})"))
}

/// The fix for `x.name(…)`.
pub fn method_of_value(x: &str, name: &str) -> String {
    let call = method(name, x).unwrap_or_else(|| {
        let near = || crate::suggest::nearest(name, Builtin::all().filter_map(|known| known.name().split('.').nth(1)));
        let Some(known) = Builtin::named(name).or_else(|| Builtin::named(near()?)) else {
            return format!("method({x}, …)");
        };
        let others = known.signature().params.iter().skip(1).map(|param| format!(", {}", param.name));
        format!("{}({x}{})", known.signature().method(), others.collect::<String>())
    });
    format!("Write `{call}`. It gives a new value, which `let` can assign.")
}
