function [J, grad] = nnCostFunction(nn_params, input_layer_size, hidden_layer_size, ...
                                    num_labels, X, y, lambda)
  g = @(z) 1 ./ (1 + exp(-z));
  cut = hidden_layer_size * (input_layer_size + 1);
  T1 = reshape(nn_params(1:cut), hidden_layer_size, []);
  T2 = reshape(nn_params(cut + 1:end), num_labels, []);
  m = size(X, 1);
  Y = y == 1:num_labels;
  a1 = [ones(m, 1), X];
  a2 = [ones(m, 1), g(a1 * T1')];
  h = g(a2 * T2');
  R1 = T1; R1(:, 1) = 0;
  R2 = T2; R2(:, 1) = 0;
  J = -1 / m * sum(sum(Y .* log(h) + (1 - Y) .* log(1 - h))) + lambda / (2 * m) * sumsq([R1(:); R2(:)]);
  d3 = h - Y;
  d2 = d3 * T2 .* a2 .* (1 - a2);
  G1 = (d2(:, 2:end)' * a1 + lambda * R1) / m;
  G2 = (d3' * a2 + lambda * R2) / m;
  grad = [G1(:); G2(:)];
end
