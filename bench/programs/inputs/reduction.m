% Balanced truncation of a stable linear system of 1000 states, and its response to an impulse.
n = max(16, round(1000 * str2double(argv(){end})));
randn("state", 1);
a = randn(n) / sqrt(n) - 1.5 * eye(n);
b = randn(n, floor(n / 4));
c = randn(columns(b), n);

function root = gramian_root(a, b)
  gramian = sylvester(a, a', -b * b');
  [vectors, values] = eig((gramian + gramian') / 2, "vector");
  root = vectors .* sqrt(max(values, 0))';
end

reach = gramian_root(a, b);
observe = gramian_root(a', c');
[u, hankel, v] = svd(observe' * reach);
kept = 1:columns(b);
weights = 1 ./ sqrt(diag(hankel)(kept))';
left = (observe * u(:, kept) .* weights)';
right = reach * v(:, kept) .* weights;

reduced = c * right * expm(left * a * right) * left * b;
exact = c * expm(a) * b;
gain = c * (a \ b);
printf("results: %.17g %.17g %.17g\n", trace(hankel), norm(exact - reduced, "fro"), norm(gain, "fro"));
