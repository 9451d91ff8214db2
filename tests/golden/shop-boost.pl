:- theory(3).
% The last line of this file counts its literals and clauses.
:- target(orders.returned).
:- classes([no, yes]).
:- key([orders.order_id]).
:- as_of([orders.placed, complaints.filed]).
:- events([complaints]).
:- type(key, [complaints.customer_id, customers.customer_id, order_lines.order_id, order_lines.product_id, orders.order_id, orders.customer_id, products.product_id]).
:- type(text, [complaints.topic, customers.member, orders.returned, products.department]).
:- type(number, [order_lines.quantity, orders.days_to_ship]).
:- type(date, [complaints.filed, orders.placed]).
:- column(complaints.topic, [values([damage, delivery, invoice])]).
:- column(customers.member, [values([no, yes])]).
:- column(products.department, [values([books, clothes, home, kitchen, shoes])]).
:- column(order_lines.quantity, [range(1, 3)]).
:- column(orders.days_to_ship, [range(1, 12)]).
:- decide(sum).

% fires on 240 rows, 96 of this class
1.33 :: returned(Orders, yes).

% fires on 50 rows, 49 of this class
3.72 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = shoes],
    [order_lines.quantity >= 2].

% fires on 46 rows, 45 of this class
3.1 :: returned(Orders, yes) :-
    [orders.customer_id -> customers.customer_id, customers.member = no],
    [orders.days_to_ship >= 7].

% fires on 68 rows, 49 of this class
1.67 :: returned(Orders, yes) :- [orders.days_to_ship >= 7].

% fires on 96 rows, 60 of this class
1.01 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = shoes].

% fires on 108 rows, 57 of this class
0.95 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, avg(order_lines.quantity) >= 1.8].

% fires on 161 rows, 79 of this class
0.81 :: returned(Orders, yes) :-
    [orders.customer_id -> customers.customer_id, customers.member = no].

% fires on 223 rows, 79 of this class
-5.42 :: returned(Orders, yes) :-
    not [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id, complaints.topic = damage].

% orders.returned: 8 rules, correct on 236 of 240 rows (training accuracy 0.983, balanced 0.983).
%   Rows dated after orders.placed are hidden, as are the labels of other rows. `--as-of none` shows them.
% 17 literals in 8 clauses.
