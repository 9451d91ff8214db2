% Where to store household items. There are no background facts: WordNet supplies the hypernyms of each name.
%
% The theory has general rules (fruit goes in the fridge) and an exception (unless it is rotten), so it
% generalizes to unseen constants such as mango, cardigan and sandal.

:- set(generalize, gain).

pos(insert(apple, fridge)).
pos(insert(pear, fridge)).
pos(insert(peach, fridge)).
pos(insert(grapes, fridge)).
pos(insert('ripe melon', fridge)).
pos(insert('red cherries', fridge)).
pos(insert(apricot, fridge)).
pos(insert(milk, fridge)).
neg(insert('rotten apple', fridge)).
neg(insert('rotten pear', fridge)).
neg(insert('rotten plum', fridge)).
neg(insert(sweater, fridge)).
neg(insert('blue skirt', fridge)).
neg(insert(boots, fridge)).
neg(insert(fork, fridge)).
neg(insert(bread, fridge)).
neg(insert(flour, fridge)).
neg(insert(acorn, fridge)).

pos(insert('rotten apple', bin)).
pos(insert('rotten pear', bin)).
pos(insert('rotten plum', bin)).
pos(insert('rotten cabbage', bin)).
neg(insert(apple, bin)).
neg(insert(pear, bin)).
neg(insert('ripe melon', bin)).
neg(insert(sweater, bin)).
neg(insert(fork, bin)).

pos(insert(sweater, wardrobe)).
pos(insert('blue skirt', wardrobe)).
pos(insert(trousers, wardrobe)).
pos(insert('white shirt', wardrobe)).
pos(insert(raincoat, wardrobe)).
pos(insert(scarf, wardrobe)).
neg(insert('dirty shirt', wardrobe)).
neg(insert('dirty trousers', wardrobe)).
neg(insert(apple, wardrobe)).
neg(insert(milk, wardrobe)).
neg(insert(boots, wardrobe)).
neg(insert(fork, wardrobe)).
neg(insert(bread, wardrobe)).

pos(insert('dirty shirt', 'laundry basket')).
pos(insert('dirty trousers', 'laundry basket')).
pos(insert('dirty vest', 'laundry basket')).
neg(insert('white shirt', 'laundry basket')).
neg(insert(trousers, 'laundry basket')).
neg(insert(scarf, 'laundry basket')).
neg(insert(pear, 'laundry basket')).

pos(insert(boots, 'shoe rack')).
pos(insert(slippers, 'shoe rack')).
pos(insert('brown moccasins', 'shoe rack')).
pos(insert(clogs, 'shoe rack')).
neg(insert(sweater, 'shoe rack')).
neg(insert(scarf, 'shoe rack')).
neg(insert(peach, 'shoe rack')).
neg(insert(fork, 'shoe rack')).
