rand("seed", 1);
a = randi([-8, 8], 150, 70);
b = randi([-8, 8], 70, 40);
assert(a * b, full(sparse(a) * sparse(b)));
assert(a' * a, full(sparse(a') * sparse(a)));
assert(single(a) * single(b), single(full(sparse(a) * sparse(b))));

square = a(1:70, :);
assert(square * (square \ b), b, 1e-8);
assert((a' * a) * ((a' * a) \ b), b, 1e-8);
assert(square * inv(square), eye(70), 1e-8);
