; Definitions

(function_definition name: (_) @name return_type: (_)? @type body: (_) @body) @define.function
(lambda body: (_) @body @result) @define.function
(lambda) @expr.definition
(class_definition name: (_) @name body: (_) @body) @define.class
(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)]) right: (_) @type) @define.type
(ERROR "def" . (identifier) @name @define.function)
(ERROR "class" . (identifier) @name @define.class)

(decorator) @bind.decorator
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @bind.base))
(function_definition type_parameters: (type_parameter
  (type [(identifier) @name (constrained_type . (type (identifier) @name) (type) @type)]) @bind.generic))
(class_definition type_parameters: (type_parameter
  (type [(identifier) @name (constrained_type . (type (identifier) @name) (type) @type)]) @bind.generic))
(type_alias_statement left: (type (generic_type (type_parameter (type (identifier) @name) @bind.generic))))

(parameters (identifier) @bind.parameter)
(lambda_parameters (identifier) @bind.parameter)
(default_parameter name: (_) @name value: (_) @value) @bind.parameter
(typed_default_parameter name: (_) @name type: (_) @type value: (_) @value) @bind.parameter
(typed_parameter . (identifier) @name type: (_) @type) @bind.parameter
((typed_parameter (list_splat_pattern (_) @name) type: (_) @type) @bind.parameter
  (#set! variadic "list") (#set! type "list"))
((typed_parameter (dictionary_splat_pattern (_) @name)) @bind.parameter (#set! variadic "dict"))
(parameters (list_splat_pattern (_) @name) @bind.parameter (#set! variadic "list"))
(lambda_parameters (list_splat_pattern (_) @name) @bind.parameter (#set! variadic "list"))
(parameters (dictionary_splat_pattern (_) @name) @bind.parameter (#set! variadic "dict"))
(lambda_parameters (dictionary_splat_pattern (_) @name) @bind.parameter (#set! variadic "dict"))

(return_statement . (_) @value) @bind.result
((yield "yield" . (_) @value) @bind.result (#set! type "Iterator"))

(module . (expression_statement (string (string_content) @mark.doc)))
(block . (expression_statement (string (string_content) @mark.doc))) @body
(comment) @use.comment

; Variables

[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope.block

(assignment left: (_) @name type: (_)? @type right: (_)? @value) @bind.variable
((named_expression name: (_) @name value: (_) @value) @bind.variable (#set! hoist) (#set! hidden))
((for_statement left: (_) @name right: (_) @value) @bind.variable (#set! through "element") (#set! hidden))
((for_in_clause left: (_) @name right: (_) @value) @bind.variable (#set! through "element"))
((with_item (as_pattern . (_) @value alias: (as_pattern_target (_) @name))) @bind.variable
  (#set! through "__enter__() | __aenter__()") (#set! hidden))
(except_clause (as_pattern . (_) @type alias: (as_pattern_target (_) @name)) @bind.variable
  (#set! one-of) (#set! hidden))
((as_pattern (case_pattern (class_pattern . (dotted_name) @type)) (identifier) @name) @bind.variable (#set! hidden))
(case_pattern (dotted_name . (identifier) @name .) @bind.variable (#set! hidden))
(keyword_pattern (dotted_name . (identifier) @name .) @bind.variable (#set! hidden))
(global_statement (identifier) @name @bind.variable (#set! outer) (#set! hidden))
(nonlocal_statement (identifier) @name @bind.variable (#set! outer))

; Imports

(import_statement name: (dotted_name . (identifier) @module @alias) @bind.import)
(import_statement name: (dotted_name) @module @bind.import)
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias) @bind.import)
(import_from_statement module_name: (_) @module name: (dotted_name) @name @bind.import)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @name alias: (_) @alias) @bind.import)
(import_from_statement module_name: (_) @module (wildcard_import) @alias @bind.import)

; Narrowing

((call function: (identifier) @_name arguments: (argument_list . (_) @name . (_) @type)) @test.is (#eq? @_name "isinstance"))
((match_statement subject: (_) @name
  body: (block (case_clause "case" @_keyword . (case_pattern (class_pattern . (dotted_name) @type)) @test.is)))
  (#eq? @_keyword "case"))
(not_operator argument: (_) @value) @test.not
(boolean_operator left: (_) @left operator: "and" right: (_) @right) @test.and
(boolean_operator left: (_) @left operator: "or" right: (_) @right) @test.or
(if_statement condition: (_) @test consequence: (_) @then) @flow.if
(elif_clause condition: (_) @test consequence: (_) @then) @flow.if
(while_statement condition: (_) @test body: (_) @then) @flow.if
(case_clause . (_) @test consequence: (_) @then) @flow.if
(conditional_expression . (_) @then . (_) @test) @flow.if
(assert_statement . (_) @test) @flow.if

; Expressions. Of two patterns for one node, the first holds.

(primary_expression/identifier) @use.name
(generic_type (identifier) @use.name)
(class_pattern . (dotted_name . (identifier) @use.name))

((call function: (identifier) @_name) @expr.super (#eq? @_name "super"))
((call function: (identifier) @_name arguments: (argument_list . (_) @value .)) @expr.class_of (#eq? @_name "type"))
((call function: [(identifier) @_name (attribute attribute: (_) @_name)]
  arguments: (argument_list . (_) @type . (_))) @expr.cast (#eq? @_name "cast"))
((assignment left: (_) @name right: (call function: [(identifier) @_name (attribute attribute: (_) @_name)]
  arguments: (argument_list (keyword_argument name: (_) @_keyword value: (_) @type))) @expr.variable)
  (#eq? @_name "TypeVar") (#eq? @_keyword "bound"))
((assignment left: (_) @name right: (call function: [(identifier) @_name (attribute attribute: (_) @_name)]) @expr.variable)
  (#eq? @_name "TypeVar"))
(call function: (_) @function arguments: [(argument_list) @arguments (generator_expression) @argument]) @expr.call
(keyword_argument name: (_) @name value: (_) @value) @expr.keyword
((argument_list (identifier) @_name) @use.telling (#eq? @_name "self"))

((attribute object: (_) @value attribute: (_) @_name) @expr.class_of (#eq? @_name "__class__"))
(attribute object: (_) @object attribute: (_) @name) @expr.member
(member_type . (_) @object (identifier) @name) @expr.member
(class_pattern . (dotted_name . (identifier) @value .) @expr.same)
(class_pattern . (dotted_name . (identifier) @object . (identifier) @name .) @expr.member)

((subscript value: [(identifier) @_name (attribute attribute: (_) @_name)] subscript: (_) @value) @expr.class_of
  (#any-of? @_name "type" "Type"))
((generic_type (identifier) @_name (type_parameter (_) @value)) @expr.class_of (#any-of? @_name "type" "Type"))
((subscript value: [(identifier) @_name (attribute attribute: (_) @_name)]) @expr.opaque (#eq? @_name "Literal"))
((generic_type (identifier) @_name) @expr.opaque (#eq? @_name "Literal"))
(subscript value: (_) @value subscript: (slice)) @expr.same
(subscript value: (_) @object) @arguments @expr.index
(generic_type (identifier) @object (type_parameter) @arguments) @expr.index

([(tuple) (expression_list) (pattern_list) (tuple_pattern) (list_pattern)] @expr.sequence (#set! type "tuple"))
([(list) (set)] @expr.sequence (#set! type "tuple") (#set! alike "list"))
([(list_comprehension body: (_) @value) (set_comprehension body: (_) @value) (generator_expression body: (_) @value)]
  @expr.sequence (#set! type "list"))
[(list_splat (_) @value) (list_splat_pattern (_) @value)] @expr.spread

(conditional_expression . (_) @value (_) @value .) @expr.union
[(boolean_operator) (union_type) (binary_operator operator: "|")] @expr.union
[(type (_) @value) (parenthesized_expression (_) @value .)] @expr.same
(named_expression value: (_) @value) @expr.same
(assignment right: (assignment right: (_) @value) @expr.same)
((await (_) @value) @expr.await (#set! name "__awaited__"))
