"""Rust's traits."""

import re

from teamlore.services.graph.languages.language import Language
from teamlore.services.graph.languages.rust_imports import STUB, rust_imports

_TEST = re.compile(r"(?:^|/)(?:tests|benches)/|(?:^|[/_])tests?\.rs$")

RUST = Language(
    name="rust",
    family="rust",
    queries=("rust.scm",),
    stub_path=STUB,
    imports=rust_imports,
    is_test=lambda path: bool(_TEST.search(path)),
    names=frozenset({"identifier", "type_identifier", "primitive_type"}),
    literals={"string_literal": "str", "raw_string_literal": "str", "char_literal": "char"},
    index_member="index",
    pointer_member="deref",
    element="into_iter() next() #value",
    common_methods=frozenset(
        """
        and_then as_bytes as_deref as_mut as_mut_ptr as_mut_slice as_os_str as_path as_ptr as_ref as_secs
        as_slice as_str borrow_mut char_indices checked_add checked_mul checked_sub contains_key
        copy_from_slice deref_mut downcast_mut downcast_ref ends_with extend_from_slice file_name file_type
        filter_map find_map flat_map for_each from_iter from_str get_mut get_ref into_bytes into_inner
        into_iter into_owned into_string is_dir is_empty is_err is_file is_none is_ok is_some is_whitespace
        iter_mut last_mut len_utf8 map_err map_or next_back ok_or or_else or_insert partial_cmp poll_flush
        poll_next poll_read poll_write pop_back pop_front push_back push_front push_str read_exact read_line
        read_to_end read_to_string saturating_add saturating_sub set_len shrink_to_fit size_hint sort_by
        split_at split_off starts_with strip_prefix strip_suffix swap_remove to_lowercase to_owned
        to_path_buf to_str to_string to_string_lossy to_uppercase to_vec trim_end trim_start try_from
        try_into try_recv unwrap_err unwrap_or unwrap_or_default unwrap_or_else values_mut with_capacity
        wrapping_add write_all write_char write_fmt write_str
        """.split()  # noqa: SIM905 (a list would take a line a word)
    ),
    paths=True,
)
