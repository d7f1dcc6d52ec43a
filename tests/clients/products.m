rand("seed", 1);
a = randi([-8, 8], 150, 70);
b = randi([-8, 8], 70, 40);
assert(a * b, full(sparse(a) * sparse(b)));
assert(a' * a, full(sparse(a') * sparse(a)));
assert(single(a) * single(b), single(full(sparse(a) * sparse(b))));
