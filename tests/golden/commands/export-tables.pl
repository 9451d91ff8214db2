% returned/2 gives each row's class. The tables follow as facts.
:- encoding(utf8).
:- style_check(-singleton).
% A predicate that the background does not define is false.
:- forall((lists:member(Name/Arity, ['complaints.customer_id'/2, 'complaints.filed'/2, 'complaints.topic'/2, 'customers.customer_id'/2, 'customers.member'/2, 'order_lines.order_id'/2, 'order_lines.product_id'/2, 'order_lines.quantity'/2, 'orders.customer_id'/2, 'orders.days_to_ship'/2, 'orders.order_id'/2, 'orders.placed'/2, 'orders.row'/1, 'products.department'/2, 'products.product_id'/2]), \+ (functor(Goal, Name, Arity), predicate_property(Goal, defined))), dynamic(Name/Arity)).

ilp_fires(Orders, 1) :-
    'orders.row'(Orders),
    'orders.days_to_ship'(Orders, IlpValue3),
    IlpValue3 >= 7,
    'orders.customer_id'(Orders, IlpKey4),
    'customers.customer_id'(IlpRow2, IlpKey4),
    'customers.member'(IlpRow2, no).
ilp_fires(Orders, 2) :-
    'orders.row'(Orders),
    'orders.order_id'(Orders, IlpKey4),
    'order_lines.order_id'(IlpRow2, IlpKey4),
    'order_lines.product_id'(IlpRow2, IlpKey5),
    'products.product_id'(IlpRow3, IlpKey5),
    'products.department'(IlpRow3, shoes),
    'order_lines.quantity'(IlpRow2, IlpValue6),
    IlpValue6 >= 2.
ilp_fires(Orders, 3) :-
    'orders.row'(Orders),
    'orders.customer_id'(Orders, IlpKey4),
    'customers.customer_id'(IlpRow2, IlpKey4),
    'customers.customer_id'(IlpRow2, IlpKey5),
    'complaints.customer_id'(IlpRow3, IlpKey5),
    \+ ('complaints.filed'(IlpRow3, IlpDate6), 'orders.placed'(Orders, IlpDate7), IlpDate6 > IlpDate7),
    'complaints.topic'(IlpRow3, damage).

ilp_class(1, yes).
ilp_class(2, yes).
ilp_class(3, yes).

ilp_first(Row, Rule) :-
    'orders.row'(Row),
    (findall(Ilp1, (distinct([Row, Fired], ilp_fires(Row, Fired)), number(Fired), catch(Ilp1 is Fired, error(_, _), fail)), Ilp2), Ilp2 \== [], min_list(Ilp2, Rule)).

returned(Row, Class) :- ilp_first(Row, Rule), ilp_class(Rule, Class).
returned(Row, no) :- 'orders.row'(Row), \+ ilp_fires(Row, _).

'complaints.customer_id'(1, 4).
'complaints.customer_id'(2, 76).
'complaints.customer_id'(3, 24).
'complaints.customer_id'(4, 67).
'complaints.customer_id'(5, 30).
'complaints.customer_id'(6, 32).
'complaints.customer_id'(7, 34).
'complaints.customer_id'(8, 39).
'complaints.customer_id'(9, 6).
'complaints.customer_id'(10, 80).
'complaints.customer_id'(11, 21).
'complaints.customer_id'(12, 76).
'complaints.customer_id'(13, 45).
'complaints.customer_id'(14, 54).
'complaints.customer_id'(15, 88).
'complaints.customer_id'(16, 86).
'complaints.customer_id'(17, 86).
'complaints.customer_id'(18, 77).
