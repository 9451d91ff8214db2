:- theory(3).
% The last line of this file counts its literals and clauses.
:- target(orders.returned).
:- classes([no, yes]).
:- default(no, 0.83).
:- key([orders.order_id]).
:- as_of([orders.placed, complaints.filed]).
:- events([orders, complaints]).
:- type(key, [complaints.customer_id, customers.customer_id, order_lines.order_id, order_lines.product_id, orders.order_id, orders.customer_id, products.product_id]).
:- type(text, [complaints.topic, customers.member, orders.returned, products.name, products.department]).
:- type(number, [order_lines.quantity, orders.days_to_ship, products.price]).
:- type(date, [complaints.filed, orders.placed]).
:- column(complaints.topic, [values([damage, delivery, invoice])]).
:- column(customers.member, [values([no, yes])]).
:- column(products.name, [values([atlas, boots, coat, jeans, kettle, lamp, novel, pan, rug, sandals, shirt, trainers])]).
:- column(products.department, [values([books, clothes, home, kitchen, shoes])]).
:- column(order_lines.quantity, [range(1, 3)]).
:- column(orders.days_to_ship, [range(1, 12)]).
:- column(products.price, [range(12, 150)]).
:- decide(most_confident).

% classifies 46 rows, 45 correctly
0.93 :: returned(Orders, yes) :-
    [orders.days_to_ship >= 7],
    [orders.customer_id -> customers.customer_id, customers.member = no].

% classifies 35 rows, 34 correctly
0.901 :: returned(Orders, yes) :-
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = shoes],
    [order_lines.quantity >= 2].

% classifies 3 rows, 3 correctly
0.495 :: returned(Orders, yes) :-
    [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id, complaints.topic = damage].

% classifies 17 rows, 17 correctly
0.964 :: returned(Orders, no) :-
    [orders.days_to_ship =< 7],
    [orders.order_id -> order_lines.order_id, sum(order_lines.quantity) =< 3],
    [orders.customer_id -> customers.customer_id, customers.customer_id -> orders#2.customer_id, count(orders#2) =< 1],
    [orders.days_to_ship >= 4].

% classifies 35 rows, 35 correctly
0.972 :: returned(Orders, no) :-
    [orders.days_to_ship =< 5],
    [orders.order_id -> order_lines.order_id, sum(order_lines.quantity) =< 3],
    not [orders.customer_id -> customers.customer_id, customers.customer_id -> complaints.customer_id],
    [orders.order_id -> order_lines.order_id, avg(order_lines.quantity) =< 1.3].

% classifies 20 rows, 20 correctly
0.92 :: returned(Orders, no) :-
    [orders.days_to_ship =< 5],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.department = kitchen],
    [orders.order_id -> order_lines#2.order_id, order_lines#2.product_id -> products#2.product_id, avg(products#2.price) =< 47].

% classifies 14 rows, 12 correctly
0.889 :: returned(Orders, no) :-
    [orders.customer_id -> customers.customer_id, customers.member = yes],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, avg(products.price) =< 47].

% classifies 15 rows, 13 correctly
0.759 :: returned(Orders, no) :-
    [orders.days_to_ship =< 7],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.price >= 100],
    [orders.order_id -> order_lines#2.order_id, order_lines#2.quantity = 2].

% classifies 39 rows, 31 correctly
0.913 :: returned(Orders, no) :-
    [orders.order_id -> order_lines.order_id, sum(order_lines.quantity) =< 4],
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.price =< 60],
    [orders.placed >= '2024-04-03'],
    [orders.placed < '2024-10-01'].

% classifies 6 rows, 5 correctly
0.728 :: returned(Orders, no) :-
    [orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, products.name = shirt].

% orders.returned: 10 rules, correct on 224 of 240 rows (training accuracy 0.933, balanced 0.920).
%   Rows dated after orders.placed are hidden, as are the labels of other rows. `--as-of none` shows them.
% 36 literals in 10 clauses.
