function manualbp_serve(request_path, reply_path)
  % Answer calls until the requests end. A request is its length in 12 characters, then {name, outputs, {arguments}}.
  % A reply is one line: the outputs as JSON, or "!", the error and its stack, with tabs between.
  crash_dumps_octave_core(false);
  warning('off', 'all');
  requests = fopen(request_path, 'r');
  replies = fopen(reply_path, 'w');
  while true
    count = str2double(fread(requests, [1, 12], 'char=>char'));
    if isempty(count) || isnan(count)
      break;
    end
    request = eval(fread(requests, [1, count], 'char=>char'));
    outputs = cell(1, request{2});
    try
      [outputs{:}] = feval(request{1}, request{3}{:});
      reply = encoded(outputs);
    catch failure
      reply = ['!', regexprep(strrep(failure.message, [pwd(), '/'], ''), '\s+', ' ')];
      for i = 1:numel(failure.stack)
        [~, name] = fileparts(failure.stack(i).file);
        reply = [reply, sprintf('\t%s:%d', name, failure.stack(i).line)];
      end
    end
    fprintf(replies, '%s\n', reply);
    fflush(replies);
  end
end

function text = encoded(value)
  if iscell(value)
    text = '[';
    for i = 1:numel(value)
      text = [text, encoded(value{i}), ','];
    end
    text = [text, 'null]'];
    text = strrep(text, ',null]', ']');
  elseif isnumeric(value) && isreal(value) && ~isempty(value)
    text = sprintf('{"rows": %d, "entries": [%s0]}', size(value, 1), sprintf('%.17g,', full(value)));
  else
    text = '""';
  end
end
