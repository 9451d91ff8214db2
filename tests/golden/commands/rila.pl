:- theory(3).
% The last line of this file counts its literals and clauses.
:- target(orders.returned).
:- classes([no, yes]).
:- key([orders.order_id]).
:- as_of([orders.placed, complaints.filed]).
:- events([complaints]).
:- type(key, [complaints.customer_id, customers.customer_id, order_lines.order_id, order_lines.product_id, orders.order_id, orders.customer_id, products.product_id]).
:- type(text, [complaints.topic, customers.region, customers.member, orders.returned, products.name, products.department]).
:- type(number, [order_lines.quantity, orders.days_to_ship]).
:- type(date, [complaints.filed, orders.placed]).
:- column(complaints.topic, [values([damage, delivery, invoice])]).
:- column(customers.region, [values([east, north, south, west])]).
:- column(customers.member, [values([no, yes])]).
:- column(products.name, [values([atlas, boots, coat, jeans, kettle, lamp, novel, pan, rug, sandals, shirt, trainers])]).
:- column(products.department, [values([books, clothes, home, kitchen, shoes])]).
:- column(order_lines.quantity, [range(1, 3)]).
:- column(orders.days_to_ship, [range(1, 12)]).
:- decide(most_confident).

% classifies 21 rows, 21 correctly
0.96 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 3],
    [order_lines.product_id -> products.product_id, products.department = shoes].

% classifies 29 rows, 28 correctly
0.95 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 2],
    [order_lines.product_id -> products.product_id, products.department = shoes].

% classifies 13 rows, 13 correctly
0.95 :: returned(Orders, yes) :-
    [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id, complaints.topic = damage].

% classifies 9 rows, 9 correctly
0.94 :: returned(Orders, yes) :-
    [orders.days_to_ship = 11],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 11 rows, 11 correctly
0.93 :: returned(Orders, yes) :-
    [orders.days_to_ship = 12],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 7 rows, 7 correctly
0.91 :: returned(Orders, yes) :-
    [orders.days_to_ship = 8],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 8 rows, 8 correctly
0.9 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id, complaints.filed =< '2024-02-07'].

% classifies 8 rows, 8 correctly
0.9 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.region = east],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.name = pan].

% classifies 4 rows, 4 correctly
0.86 :: returned(Orders, no) :-
    [orders.days_to_ship = 6],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = clothes].

% classifies 14 rows, 14 correctly
0.84 :: returned(Orders, no) :- [orders.days_to_ship = 5].

% classifies 4 rows, 4 correctly
0.83 :: returned(Orders, no) :-
    [orders.days_to_ship = 3],
    [orders.order_id -> order_lines.order_id, order_lines.quantity = 1],
    [order_lines.product_id -> products.product_id, products.name = lamp].

% classifies 2 rows, 2 correctly
0.83 :: returned(Orders, no) :-
    [orders.days_to_ship = 3],
    [orders.customer_id -> customers.customer_id, customers.member = no],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = kitchen].

% classifies 20 rows, 20 correctly
0.82 :: returned(Orders, no) :- [orders.days_to_ship = 4].

% classifies 8 rows, 6 correctly
0.82 :: returned(Orders, yes) :- [orders.days_to_ship = 9].

% classifies 8 rows, 8 correctly
0.82 :: returned(Orders, no) :-
    [orders.days_to_ship = 2],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.name = lamp].

% classifies 4 rows, 4 correctly
0.8 :: returned(Orders, no) :-
    [orders.days_to_ship = 2],
    [orders.customer_id -> customers.customer_id, customers.member = no],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = clothes].

% classifies 2 rows, 2 correctly
0.8 :: returned(Orders, no) :-
    [orders.days_to_ship = 2],
    [orders.customer_id -> customers.customer_id, customers.region = east],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = home].

% classifies 11 rows, 11 correctly
0.79 :: returned(Orders, no) :-
    [orders.days_to_ship = 3],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = clothes].

% classifies 32 rows, 32 correctly
0.78 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.member = yes].

% classifies 14 rows, 14 correctly
0.77 :: returned(Orders, no) :- [orders.days_to_ship = 1].

% classifies 3 rows, 3 correctly
0.71 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.region = north],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.name = rug].

% orders.returned: 21 rules, correct on 229 of 240 rows (training accuracy 0.954, balanced 0.960).
%   It classifies 232 rows (coverage 0.967), with accuracy 0.987 on those.
%   Rows dated after orders.placed are hidden, as are the labels of other rows. `--as-of none` shows them.
% 60 literals in 21 clauses.
