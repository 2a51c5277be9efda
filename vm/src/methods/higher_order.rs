//! The methods of `flow` that take a `fn`. They have its effects, and the compiler turns each into a loop.

super::method_enum! {
    HigherOrder {
        Map "flow.map(items: array, fn: fn, args?: object, concurrency: int = 1, settle: bool = false, progress?: string) -> array"
            "What fn gives for each item, in order. On a call line: args are further arguments for fn, concurrency \
             items run at once, settle gives an envelope for each, and progress is a label to report under." [];
        Filter "flow.filter(items: array, fn: fn) -> array" "The items for which fn is truthy." [];
        FlatMap "flow.flat_map(items: array, fn: fn) -> array" "The arrays that fn gives, joined." [];
        Find "flow.find(items: array, fn: fn) -> any" "The first item for which fn is truthy, or null." [];
        Any "flow.any(items: array, fn: fn) -> bool" "Whether fn is truthy for some item." [];
        All "flow.all(items: array, fn: fn) -> bool" "Whether fn is truthy for every item." [];
        Count "flow.count(items: array, fn: fn) -> int" "How many items fn is truthy for." [];
        GroupBy "flow.group_by(items: array, fn: fn) -> map<array>"
            "The items under the text of the scalar that fn gives for each." [];
        CountBy "flow.count_by(items: array, fn: fn) -> map<int>" "The size of each group of group_by." [];
        MinBy "flow.min_by(items: array, fn: fn) -> any" "The first item with the least key." [InvalidArgument];
        MaxBy "flow.max_by(items: array, fn: fn) -> any" "The first item with the greatest key." [InvalidArgument];
        SortBy "flow.sort_by(items: array, fn: fn, descending: bool = false) -> array"
            "The items in the order of their keys; stable. An array key sorts by several fields." [];
        Reduce "flow.reduce(items: array, fn: fn, initial: any) -> any"
            "Folds the items from the left with (acc, x) => next." [];
    }
}
