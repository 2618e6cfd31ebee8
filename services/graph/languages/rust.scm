; Definitions

(function_item name: (_) @name return_type: (_)? @type body: (_) @body) @define.function
(function_signature_item name: (_) @name return_type: (_)? @type) @define.function
(closure_expression return_type: (_)? @type body: (_) @body @result) @define.function
(function_type return_type: (_)? @type) @define.function
(macro_definition name: (_) @name . (macro_rule) @body) @define.function
((macro_definition) @mark.flag (#set! flag "macro"))
(struct_item name: (_) @name body: (field_declaration_list) @body) @define.class
[(struct_item name: (_) @name) (union_item name: (_) @name body: (_) @body) (enum_item name: (_) @name body: (_) @body)] @define.class
(enum_variant name: (_) @name) @define.object
(trait_item name: (_) @name body: (_) @body) @define.interface
(impl_item type: (_) @for body: (_) @body) @define.class
(mod_item name: (_) @name body: (_) @body) @define.namespace
(impl_item body: (declaration_list (type_item name: (_) @name type: (_) @type) @define.type (#set! hidden)))
(type_item name: (_) @name type: (_) @type) @define.type
(associated_type name: (_) @name bounds: (_)? @type) @define.type
[(closure_expression) (function_type)] @expr.definition

(impl_item trait: (_) @bind.base)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @bind.base))
(enum_variant name: (_) @bind.base)
(type_parameter name: (_) @name bounds: (_)? @type) @bind.generic
(const_parameter name: (_) @name) @bind.generic
(where_predicate left: (type_identifier) @name bounds: (_) @type) @bind.generic

((parameter pattern: (_) @name type: (_) @type) @bind.parameter (#not-eq? @name "self"))
(parameter pattern: "_" type: (_) @type) @bind.parameter
(closure_parameters (_pattern) @name @bind.parameter)
(closure_parameters "_" @bind.parameter)
(function_type parameters: (parameters (_type) @type @bind.parameter))

((attribute_item (attribute . (identifier) @_name value: (string_literal) @module)) @bind.decorator (#eq? @_name "path"))
((attribute_item (attribute) @_text) @bind.decorator (#set! test)
  (#match? @_text "^(?:(?:\\w+::)*(?:\\w+_)?(?:test|rstest|bench|test_case|quickcheck)\\b|cfg\\(\\s*(?:all\\((?:[^()]*,)?\\s*)?test\\s*[,)])"))
(attribute_item) @bind.decorator
((attribute) @use.case (#match? @use.case "^(?:\\w+::)*(?:\\w+_)?(?:test|rstest|bench|test_case|quickcheck)\\b"))
(source_file (inner_attribute_item (attribute) @_text) @mark.test (#eq? @_text "cfg(test)"))

(source_file (line_comment inner: (_) doc: (_) @mark.doc))
[(line_comment !inner) (block_comment !inner)] @use.comment

; Variables

[(block) (match_arm) (for_expression) (while_expression)] @scope.block
(if_expression condition: [(let_condition) (let_chain)] consequence: (_) @until) @scope.block

((field_declaration name: (_) @name type: (_) @type) @bind.variable (#set! member))
(ordered_field_declaration_list type: (_) @type @bind.variable (#set! member))
[(const_item name: (_) @name type: (_) @type) (static_item name: (_) @name type: (_) @type)] @bind.variable
; A type with a hole says less than the value does.
((let_declaration pattern: (_) @name type: (_) @_type value: (_) @value) @bind.variable
  (#match? @_type "^(?:_|Vec<_>|Option<_>)$"))
(let_declaration pattern: (_) @name type: (_)? @type value: (_)? @value) @bind.variable
(let_condition pattern: (_) @name value: (_) @value) @bind.variable
((for_expression pattern: (_) @name value: (_) @value) @bind.variable (#set! through "element"))
(match_expression value: (_) @value body: (match_block (match_arm pattern: (match_pattern . (_) @name) @bind.variable)))

; Imports

(use_declaration) @use.import
((mod_item name: (_) @module @alias !body) @bind.import (#set! inner))
(extern_crate_declaration name: (_) @module alias: (_) @alias) @bind.import
(extern_crate_declaration name: (_) @module @alias !alias) @bind.import
(extern_crate_declaration name: (_) @module @bind.import (#set! alias "!"))
(use_declaration argument: [(identifier) @alias (scoped_identifier name: (_) @alias)] @value @bind.import)
(use_list [(identifier) @alias (scoped_identifier name: (_) @alias)] @value @bind.import)
(use_as_clause path: [(identifier) (scoped_identifier) (crate) (super)] @value alias: (_) @alias) @bind.import
((use_wildcard (_) @value) @bind.import (#set! alias "*"))
(scoped_use_list path: [(identifier) @alias (scoped_identifier name: (_) @alias)] @value list: (use_list (self) @bind.import))
(scoped_use_list path: (_) @value list: (use_list (use_as_clause path: (self) alias: (_) @alias) @bind.import))
(scoped_use_list path: (_) @value list: (_) @mark.prefix)

; Macros. Their arguments are read as code, unless they are only quoted.

((macro_invocation macro: [(identifier) @_name (scoped_identifier name: (_) @_name)] (token_tree) @expr.opaque)
  (#any-of? @_name "quote" "quote_spanned" "parse_quote" "parse_quote_spanned" "stringify" "cfg"))
(source_file (macro_invocation (token_tree . "{") @expr.code (#set! items)))
(declaration_list (macro_invocation (token_tree . "{") @expr.code (#set! items)))
(macro_invocation (token_tree) @expr.code)
(macro_rule right: (_) @expr.code)
(macro_invocation macro: (identifier) @expr.name (#set! after "!"))
(macro_invocation macro: (scoped_identifier path: (_) @object name: (_) @name) @expr.name (#set! after "!"))
((macro_invocation macro: (identifier) @_name (token_tree) @value) @expr.same (#eq? @_name "vec"))
(macro_invocation) @expr.opaque
(macro_invocation macro: (_) @function) @expr.call

; Paths

(type_identifier) @use.name
(_expression/identifier) @use.name
(scoped_identifier path: (identifier) @use.name)
(scoped_type_identifier path: (identifier) @use.name)
(shorthand_field_initializer (identifier) @use.name)
(tuple_struct_pattern type: (identifier) @use.name)
(_pattern/identifier) @use.name

((crate) @expr.module (#set! module "<root>"))
((metavariable) @expr.module (#eq? @expr.module "$crate") (#set! module "<root>"))
((scoped_identifier path: (_) @object name: (super)) @expr.namespace (#set! outer))
((super) @expr.namespace (#set! outer))
[(scoped_identifier path: (self) @expr.namespace) (scoped_type_identifier path: (self) @expr.namespace)
  (scoped_use_list path: (self) @expr.namespace) (use_wildcard (self) @expr.namespace)]
[(scoped_identifier !path name: (_) @module) (scoped_type_identifier !path name: (_) @module)] @expr.module
([(scoped_identifier path: (identifier) @expr.name) (scoped_type_identifier path: (identifier) @expr.name)
  (scoped_use_list path: (identifier) @expr.name) (use_wildcard (identifier) @expr.name)] (#set! after ":"))
[(scoped_identifier path: (_) @object name: (_) @name) (scoped_type_identifier path: (_) @object name: (_) @name)] @expr.member

; Patterns. A name with a capital is a constant or a variant, and binds nothing.

((_pattern/identifier) @expr.name (#match? @expr.name "^[A-Z]"))
((tuple_struct_pattern type: (identifier) @type) @expr.pattern (#any-of? @type "Some" "Ok") (#set! step "value"))
((tuple_struct_pattern type: (identifier) @type) @expr.pattern (#eq? @type "Err") (#set! step "error"))
[(tuple_struct_pattern type: (_) @type) (tuple_pattern)] @expr.pattern
((struct_pattern type: (_) @type) @expr.pattern (#set! keyed))
((slice_pattern) @expr.pattern (#set! step "item"))
(captured_pattern . (_) @value) @expr.same
([(or_pattern) (reference_pattern) (ref_pattern) (mut_pattern)] @expr.pattern (#set! step ""))
(field_pattern name: (_) @name pattern: (_) @value) @expr.keyword
(field_pattern name: (shorthand_field_identifier) @value) @expr.same
[(remaining_field_pattern) (lifetime) (mutable_specifier)] @expr.omitted

; Expressions and types

(enum_variant name: (_) @expr.self)
(self) @expr.self
[(call_expression function: (identifier) @expr.name) (generic_function function: (identifier) @expr.name)
  (struct_expression name: (type_identifier) @expr.name)]
(call_expression function: (generic_function function: (_) @function type_arguments: (_) @types) arguments: (_) @arguments) @expr.call
(call_expression function: [(identifier) (scoped_identifier) (field_expression) (parenthesized_expression)] @function
  arguments: (_) @arguments) @expr.call
(struct_expression name: [(type_identifier) @function (scoped_type_identifier) @function
  (generic_type_with_turbofish type: (_) @function)]) @expr.call
[(call_expression function: (field_expression value: (_) @object field: (_) @name) @expr.member)
  (generic_function function: (field_expression value: (_) @object field: (_) @name) @expr.member)]
((field_expression value: (_) @object field: (_) @name) @expr.name (#set! before "#"))

; A second star goes past a reference, to what may be another type.
(unary_expression "*" (unary_expression "*")) @expr.opaque
(index_expression . (_) @value . (range_expression)) @expr.same
(index_expression . (_) @object) @expr.index
((try_expression . (_) @value) @expr.await (#set! name "#value"))
[(type_cast_expression type: (_) @type) (bracketed_type [(_type) @type (qualified_type type: (_) @type)])] @expr.cast
[(reference_expression value: (_) @value) (unary_expression "*" (_) @value) (await_expression . (_) @value)
  (parenthesized_expression . (_) @value) (unsafe_block (block) @value) (else_clause (_) @value)
  (match_expression body: (_) @value) (match_arm value: (_) @value)] @expr.same
(block [(_expression) @value (expression_statement [(if_expression) (match_expression) (unsafe_block)] @value)] . "}") @expr.same
[(if_expression consequence: (_) @value alternative: (_) @value) (match_block) (trait_bounds) (bounded_type)] @expr.union
([(tuple_expression) (tuple_type)] @expr.sequence (#set! type "Tuple"))
((array_type element: (_) @value) @expr.sequence (#set! type "Vec"))
((array_expression . (_) @value) @expr.sequence (#set! type "Vec"))

[(generic_type type: (_) @object type_arguments: (_) @arguments)
  (generic_type_with_turbofish type: (_) @object type_arguments: (_) @arguments)] @expr.apply
[(reference_type type: (_) @value) (pointer_type type: (_) @value) (dynamic_type trait: (_) @value)
  (abstract_type trait: (_) @value) (higher_ranked_trait_bound type: (_) @value) (type_binding type: (_) @value)] @expr.same
